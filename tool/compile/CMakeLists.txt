cubinet_add_component(compile
  SOURCES budget.cpp cache_report.cpp depfile.cpp direct_cache.cpp fast_builtins.cpp fast_cicc.cpp
          fast_preprocessor.cpp fast_sharing.cpp fast_verify.cpp header_replay.cpp host_flags.cpp
          job.cpp jobserver.cpp narrowing.cpp nvcc_command.cpp path_masks.cpp pipeline.cpp
          preprocessed.cpp relocation.cpp sccache.cpp shell_words.cpp source_text.cpp
          stage_plan.cpp toolset.cpp trace.cpp workbench.cpp
  USES cubinet_cache
  PRIVATE cubinet_formats cubinet_prune)
# A release may correct what an earlier one cached.
set_source_files_properties(direct_cache.cpp fast_cicc.cpp fast_preprocessor.cpp PROPERTIES
  COMPILE_DEFINITIONS CUBINET_VERSION="${PROJECT_VERSION}")
