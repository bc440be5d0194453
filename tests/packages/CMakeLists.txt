# `./dev test-packages` runs this; CTest does not, as it needs a second build and PyTorch.
add_executable(packages_test packages_test.cpp)
target_link_libraries(packages_test PRIVATE cubinet_testing cubinet_test_main)
target_compile_definitions(packages_test PRIVATE "PARTS_DIR=\"${CUBINET_TEST_PARTS}\"")
add_dependencies(packages_test python_rig simulated_sum_rows)
