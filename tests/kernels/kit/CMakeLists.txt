# The GPU kit's program `kernels`, and the same on the emulator.
add_library(kit_kernels_objects OBJECT main.cpp rivals.cpp timings.cpp)
target_link_libraries(kit_kernels_objects PUBLIC kernel_checks baselines ${CMAKE_DL_LIBS})
set_source_files_properties(timings.cpp PROPERTIES COMPILE_OPTIONS -O3)
add_executable(kit_kernels)
target_link_libraries(kit_kernels PRIVATE kit_kernels_objects CUDA::cudart_static)
target_link_options(kit_kernels PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(kit_kernels PROPERTIES SKIP_BUILD_RPATH ON)
set_target_properties(gpu-kit PROPERTIES PEELED "${peeled}")
add_dependencies(gpu-kit kit_kernels peeled_bundles)
add_dependencies(kit_test kit_kernels peeled_bundles)

add_executable(simulated_kernels simulated.cpp)
target_link_libraries(simulated_kernels PRIVATE kit_kernels_objects emulated_gpu)
