add_executable(audit_benchmark audit_benchmark.cpp)
target_link_libraries(audit_benchmark PRIVATE cubinet_formats cubinet_testing)
target_compile_definitions(audit_benchmark PRIVATE "CUDA_LIBRARY_DIR=\"${CUDAToolkit_LIBRARY_DIR}\"")
add_dependencies(audit_benchmark cubinet)
