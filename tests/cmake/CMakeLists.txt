# Tiny projects that use the installed package, or include the source.
cubinet_add_test(cmake_test cmake
  SOURCES add_bundle_test.cpp cuda_project.cpp inclusion_test.cpp package_test.cpp
          pip_toolkit_test.cpp project.cpp rebuild_test.cpp release_test.cpp startup_test.cpp
          target_build_test.cpp target_plan_test.cpp
  LIBRARIES cubinet_testing)
target_compile_definitions(cmake_test PRIVATE
  "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\""
  "SIMULATOR_DIR=\"$<TARGET_FILE_DIR:cubinet_simulator>\"")
add_dependencies(cmake_test
  cubinet cubinet-audit cubinet-launch
  cubinet_decoder cubinet_runtime cubinet_runtime_shared cubinet_simulator)

# One test builds the whole tool again. It starts first, and the others fill its idle moments.
set(properties "${CMAKE_CURRENT_BINARY_DIR}/properties.cmake")
file(CONFIGURE OUTPUT "${properties}" CONTENT [[
set_tests_properties(Inclusion.TheExamplesBuildThroughFetchContent
  PROPERTIES TIMEOUT 1800 COST 1000)
]])
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${properties}")
