# `./dev test-cluster` runs this; CTest does not, as it needs servers that the other tests do not.
add_executable(cluster_test kubernetes_test.cpp servers.cpp slurm_test.cpp)
target_link_libraries(cluster_test PRIVATE place_fixture cubinet_test_main)
target_compile_definitions(cluster_test PRIVATE "PARTS_DIR=\"${CUBINET_TEST_PARTS}\"")
