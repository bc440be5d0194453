# Tiny projects that use the installed package, or include the source.
cubinet_add_test(cmake_test cmake
  SOURCES add_bundle_test.cpp adoption_test.cpp cuda_project.cpp inclusion_test.cpp package_test.cpp
          pip_toolkit_test.cpp project.cpp rebuild_test.cpp release_test.cpp startup_test.cpp
          target_build_test.cpp target_plan_test.cpp
  LIBRARIES cubinet_testing
  SLOW Inclusion.TheExamplesBuildThroughFetchContent) # builds the whole tool again
target_compile_definitions(cmake_test PRIVATE
  "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\""
  "SIMULATOR_DIR=\"$<TARGET_FILE_DIR:cubinet_simulator>\"")
add_dependencies(cmake_test installed_files cubinet-audit cubinet_simulator)
