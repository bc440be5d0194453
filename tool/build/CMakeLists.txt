cubinet_add_component(build
  SOURCES build_report.cpp bundle_builder.cpp bundle_checks.cpp failure_causes.cpp
          feature_targets.cpp images.cpp ptx_lowering.cpp
          shard.cpp shard_record.cpp source_digests.cpp tile_kernels.cpp variant_job.cpp
  USES cubinet_compile cubinet_plan cubinet_survey
  PRIVATE cubinet_formats cubinet_prune)
set_source_files_properties(shard_record.cpp PROPERTIES
  COMPILE_DEFINITIONS CUBINET_VERSION="${PROJECT_VERSION}" COMPILE_OPTIONS -O1)
