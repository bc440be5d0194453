add_executable(prune_benchmark prune_benchmark.cpp)
target_link_libraries(prune_benchmark PRIVATE cubinet_testing)
target_compile_definitions(prune_benchmark PRIVATE "CUDA_LIBRARY_DIR=\"${CUDAToolkit_LIBRARY_DIR}\"")
add_dependencies(prune_benchmark audit_samples cubinet)
