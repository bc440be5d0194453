# The page that users read is the one source of what each code means.
set(page "${PROJECT_SOURCE_DIR}/docs/diagnostics.md")
file(READ "${page}" text)
file(CONFIGURE OUTPUT diagnostics.inc CONTENT [[R"page(@text@)page"]] @ONLY)
file(READ cuda_errors.tsv text)
file(CONFIGURE OUTPUT cuda_errors.inc CONTENT [[R"table(@text@)table"]] @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}" cuda_errors.tsv)

cubinet_add_component(diagnose_logs
  SOURCES code_pages.cpp cuda_errors.cpp explanation.cpp loader_statuses.cpp log_facts.cpp
          pasted_log.cpp patterns.cpp run_causes.cpp target_causes.cpp
  USES cubinet_util
  PRIVATE cubinet_fleet_plan)
target_include_directories(cubinet_diagnose_logs PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
