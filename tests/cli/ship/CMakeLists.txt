# Packages and the example pipelines, from a bundle to a consumer's program.
find_package(PkgConfig REQUIRED)
pkg_check_modules(yaml_cpp REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

cubinet_add_test(pipeline_test cli
  SOURCES consumer_test.cpp pipeline_test.cpp runner.cpp
  LIBRARIES cubinet_testing PkgConfig::yaml_cpp PkgConfig::httplib)
target_compile_definitions(pipeline_test PRIVATE
  "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\""
  "ACTIONLINT=\"${CUBINET_TEST_PARTS}/actionlint/bin/actionlint\""
  "SIMULATOR_DIR=\"$<TARGET_FILE_DIR:cubinet_simulator>\"")
add_dependencies(pipeline_test installed_files cubinet_simulator)
