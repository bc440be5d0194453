# Pruning, packages and the example pipelines, from a bundle to a consumer's program.
find_package(PkgConfig REQUIRED)
pkg_check_modules(yaml_cpp REQUIRED IMPORTED_TARGET yaml-cpp)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

add_library(shipping_samples STATIC samples.cpp)
target_link_libraries(shipping_samples PUBLIC cubinet_bundle_ship cubinet_testing)
cubinet_test_needs(shipping_samples cubinet)

cubinet_add_test(shipping_test cli
  SOURCES consumer_test.cpp pack_test.cpp prune_test.cpp runner.cpp pipeline_test.cpp
          verify_test.cpp
  LIBRARIES shipping_samples PkgConfig::yaml_cpp PkgConfig::httplib)
target_compile_definitions(shipping_test PRIVATE
  "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\""
  "ACTIONLINT=\"${CUBINET_TEST_PARTS}/actionlint/bin/actionlint\""
  "SIMULATOR_DIR=\"$<TARGET_FILE_DIR:cubinet_simulator>\"")
add_dependencies(shipping_test installed_files cubinet_simulator)
