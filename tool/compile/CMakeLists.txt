cubinet_add_component(compile
  SOURCES cache_report.cpp direct_cache.cpp pipeline.cpp trace.cpp
  USES cubinet_fast cubinet_stages)
# A release may correct what an earlier one cached.
target_compile_definitions(cubinet_compile PRIVATE CUBINET_VERSION="${PROJECT_VERSION}")
