cubinet_add_component(build
  SOURCES build_report.cpp bundle_builder.cpp bundle_checks.cpp images.cpp variant_job.cpp
  USES cubinet_compile cubinet_plan
  PRIVATE cubinet_formats cubinet_survey)
