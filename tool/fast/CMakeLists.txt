cubinet_add_component(fast
  SOURCES cicc.cpp differences.cpp header_replay.cpp preprocessor.cpp source_text.cpp verify.cpp
  USES cubinet_stages
  PRIVATE cubinet_formats cubinet_prune)
# A release may correct what an earlier one cached.
target_compile_definitions(cubinet_fast PRIVATE CUBINET_VERSION="${PROJECT_VERSION}")
