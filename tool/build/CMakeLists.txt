cubinet_add_component(build
  SOURCES build_report.cpp bundle_builder.cpp bundle_checks.cpp failure_causes.cpp
          feature_targets.cpp images.cpp ptx_lines.cpp ptx_lowering.cpp variant_job.cpp
  USES cubinet_compile cubinet_plan
  PRIVATE cubinet_formats cubinet_survey)
