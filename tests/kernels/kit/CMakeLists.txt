# The GPU kit's program `kernels`, and the same on the emulator.
add_library(kit_kernels_objects OBJECT card.cpp checking.cpp large_arrays.cpp main.cpp rivals.cpp
  stopwatch.cpp sweep.cpp timings.cpp workload.cpp yardsticks.cpp)
target_link_libraries(kit_kernels_objects PUBLIC kernel_checks baselines kit_headers)
cubinet_compile_in_batches(kit_kernels_objects kernel_checks baselines kit_headers)
# It has the loop that is timed on the CPU, and those over whole operands.
target_compile_options(kit_kernels_objects PRIVATE -O3)
add_executable(kit_kernels)
target_link_libraries(kit_kernels PRIVATE kit_kernels_objects CUDA::cudart_static)
target_link_options(kit_kernels PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
set_target_properties(kit_kernels PROPERTIES SKIP_BUILD_RPATH ON)
set_target_properties(gpu-kit PROPERTIES PEELED "${peeled}")
add_dependencies(gpu-kit kit_kernels peeled_bundles)

add_executable(simulated_kernels simulated.cpp)
target_link_libraries(simulated_kernels PRIVATE kit_kernels_objects emulated_gpu)
add_dependencies(kit_test gpu-kit simulated_kernels simulated_several_gpus)
