# The images are nvcc's own, so that these tests do not rest on `cubinet build`.
function(compile_scale output)
  add_custom_command(OUTPUT ${output}
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" ${ARGN} "${CMAKE_CURRENT_SOURCE_DIR}/scale.cu"
            -o ${output}
    DEPENDS scale.cu
    VERBATIM)
endfunction()
compile_scale(sm_80.fatbin -fatbin -gencode arch=compute_80,code=sm_80)
compile_scale(sm_90a.fatbin -fatbin -gencode arch=compute_90a,code=sm_90a)
compile_scale(compute_80.fatbin -fatbin -gencode arch=compute_80,code=compute_80)
compile_scale(sm_86.o -c -gencode arch=compute_86,code=sm_86)
add_custom_target(bundle_cli_samples DEPENDS sm_80.fatbin sm_90a.fatbin compute_80.fatbin sm_86.o)

cubinet_add_test(bundle_cli_test cli
  SOURCES embed_test.cpp extract_test.cpp sample_bundle.cpp
  LIBRARIES cubinet_formats_bundle cubinet_testing)
get_target_property(cudart CUDA::cudart_static IMPORTED_LOCATION)
target_compile_definitions(bundle_cli_test PRIVATE "STATIC_CUDART=\"${cudart}\"")
add_dependencies(bundle_cli_test cubinet bundle_cli_samples)

cubinet_add_test(bundle_unit_test unit
  SOURCES manifest_test.cpp shard_test.cpp
  LIBRARIES cubinet_bundle_build)

add_subdirectory(ship)
