find_package(GTest REQUIRED)
find_package(CUDAToolkit REQUIRED)
include(GoogleTest)

set(CUBINET_TEST_PARTS "$ENV{HOME}/.cache/cubinet-dev" CACHE PATH
  "Where ./dev keeps the other toolkits, cuobjdump and the real libcuda")

# Test code is not worth the optimiser's time.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O0>")

# cubinet_add_test(<name> <label> SOURCES <file>... LIBRARIES <target>...)
function(cubinet_add_test name label)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${label})
endfunction()

add_subdirectory(harness)
add_subdirectory(unit)
add_subdirectory(cli)
add_subdirectory(simulator)
add_subdirectory(cmake)
add_subdirectory(runtime)
add_subdirectory(gpu)
add_subdirectory(kernels)
add_subdirectory(bench/launch)
add_subdirectory(bench/build)
add_subdirectory(audit)
add_subdirectory(bench/audit)
add_subdirectory(bench/storage)
