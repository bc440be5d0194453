find_package(GTest REQUIRED)
find_package(CUDAToolkit REQUIRED)
include(GoogleTest)

set(CUBINET_TEST_PARTS "$ENV{HOME}/.cache/cubinet-dev" CACHE PATH
  "Where ./dev keeps the other toolkits, cuobjdump and the real libcuda")
set(CUBINET_TEST_INPUTS "${PROJECT_BINARY_DIR}" CACHE PATH
  "The build whose programs, samples and seeds the tests use; a sanitized one borrows them")

# Test code is not worth the optimiser's time.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-O0>")

add_custom_target(unit_tests)

# cubinet_add_test(<name> <label> SOURCES <file>... LIBRARIES <target>... [SLOW <test>...])
#
# `./dev test NAME` builds only the targets of one folder, so a test program must depend on every
# file that it uses. Plain `./dev test` leaves the SLOW tests to .ci/run.
function(cubinet_add_test name label)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES;SLOW")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} cubinet_test_main)
  cubinet_compile_in_batches(${name} ${arg_LIBRARIES})
  set_property(GLOBAL APPEND PROPERTY CUBINET_TESTS ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${label})
  if(label STREQUAL "unit")
    add_dependencies(unit_tests ${name})
  endif()
  if(arg_SLOW)
    # CTest learns the tests' names only when it runs. The cost makes them start first.
    set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}_slow.cmake")
    file(CONFIGURE OUTPUT "${script}" CONTENT
      "set_tests_properties(${arg_SLOW} PROPERTIES LABELS \"${label};slow\" TIMEOUT 1800 COST 1000)")
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
  endif()
endfunction()

# cubinet_test_needs(<target> <input>...), for targets whose files it finds with built_path().
add_custom_target(test_inputs)
function(cubinet_test_needs target)
  add_dependencies(test_inputs ${ARGN})
  if(CUBINET_TEST_INPUTS STREQUAL PROJECT_BINARY_DIR)
    add_dependencies(${target} ${ARGN})
  endif()
endfunction()

# For tests that run `cmake --install`. The reference kernels are optional there.
add_custom_target(installed_files)
add_dependencies(installed_files
  cubinet cubinet-launch cubinet_decoder cubinet_runtime cubinet_runtime_shared)

add_subdirectory(harness)
add_subdirectory(simulator)
add_subdirectory(runtime)

# These mirror tool/. Each but cli/ takes seconds, so that it can follow every edit.
add_subdirectory(util)
add_subdirectory(formats)
add_subdirectory(toolkit)
add_subdirectory(fleet)
add_subdirectory(compile)
add_subdirectory(bundle)
add_subdirectory(audit)
add_subdirectory(diagnose)
add_subdirectory(cli)

add_subdirectory(structure)
add_subdirectory(python)
add_subdirectory(gpu)
add_subdirectory(gpu/prebuilt)
add_subdirectory(kernels)
add_subdirectory(cmake)
add_subdirectory(cluster)
add_subdirectory(packages)
add_subdirectory(released)
add_subdirectory(fuzz)
add_subdirectory(bench)
