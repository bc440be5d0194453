# The static auditor links the first list, and must not get the second in one batch with it.
set(reading
  audit_options.cpp check.cpp command.cpp completion.cpp diff.cpp explain.cpp extract.cpp
  fleet_options.cpp help.cpp inspect.cpp place.cpp report_options.cpp)
set(making
  build.cpp cache.cpp cmake_dir.cpp configure.cpp doctor.cpp embed.cpp merge.cpp pack.cpp plan.cpp
  plan_options.cpp prune.cpp run.cpp trace.cpp unpack.cpp verify.cpp)
cubinet_add_component(commands SOURCES ${reading} ${making} installation.cpp)
set_target_properties(cubinet_commands PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${reading} PROPERTIES UNITY_GROUP reading)
set_source_files_properties(${making} PROPERTIES UNITY_GROUP making)
target_link_libraries(cubinet_commands PUBLIC
  cubinet_audit_place cubinet_audit_prune cubinet_bundle_build cubinet_bundle_ship
  cubinet_compile_run
  cubinet_diagnose_logs cubinet_diagnose_machine cubinet_fleet_cmake CLI11::CLI11)
target_compile_definitions(cubinet_commands PRIVATE CUBINET_VERSION="${PROJECT_VERSION}")
cmake_path(APPEND CMAKE_INSTALL_PREFIX "${CUBINET_PACKAGE_DIR}/cmake/cubinet"
  OUTPUT_VARIABLE package_dir)
cmake_path(RELATIVE_PATH package_dir BASE_DIRECTORY "${CMAKE_INSTALL_FULL_BINDIR}")
set_source_files_properties(installation.cpp PROPERTIES
  COMPILE_DEFINITIONS CUBINET_CMAKEDIR_FROM_BIN="${package_dir}")

add_executable(cubinet main.cpp)
target_link_libraries(cubinet PRIVATE cubinet_commands)
add_executable(cubinet::cubinet ALIAS cubinet)

add_subdirectory(launcher)
add_subdirectory(scanner)
if(CUBINET_BUILD_AUDITOR)
  add_subdirectory(auditor)
endif()
