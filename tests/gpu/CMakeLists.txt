set(example "${PROJECT_SOURCE_DIR}/examples/gemm")
cubinet_add_bundle(kit CONFIG kernels/cubinet.toml NO_SCAN)
cubinet_add_bundle(kit_ptx ARCHITECTURES 75-virtual SOURCES kernels/basics.cu)
get_target_property(ptx_bundle kit_ptx CUBINET_BUNDLE)

# The example's kernels, with PTX for every GPU that the kit may meet.
foreach(file gemm_pipelined.cu gemm_portable.cu)
  configure_file("${example}/${file}" "gemm/${file}" COPYONLY)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${example}/cubinet.toml")
file(READ "${example}/cubinet.toml" config)
string(REPLACE [[fleet = "fleet.toml"]] [[architectures = "75 80 90"]] config "${config}")
file(CONFIGURE OUTPUT gemm/cubinet.toml CONTENT "${config}" @ONLY)
cubinet_add_bundle(kernels CONFIG "${CMAKE_CURRENT_BINARY_DIR}/gemm/cubinet.toml")

add_library(kit_checks_objects OBJECT checks.cpp shapes.cpp)
target_link_libraries(kit_checks_objects PUBLIC kit CUDA::toolkit)
target_compile_options(kit_checks_objects PRIVATE -O2)
add_library(kit_gemm_objects OBJECT "${example}/main.cpp")
target_link_libraries(kit_gemm_objects PUBLIC kernels CUDA::toolkit)

# With CUDA 12's code and no CUDA runtime, so that it runs on the drivers that it is about.
cubinet_add_bundle(kit_cuda_12 ARCHITECTURES 75-real 80-real 90 SOURCES kernels/basics.cu
  NVCC "${CUBINET_TEST_PARTS}/cuda-12.4/bin/nvcc" NO_SCAN)
add_library(kit_streams_objects OBJECT streams.cpp)
target_link_libraries(kit_streams_objects PUBLIC kit_cuda_12 CUDA::toolkit)

add_library(simulated_cuda_runtime STATIC simulated/cuda_runtime.cpp)
target_link_libraries(simulated_cuda_runtime PUBLIC cubinet_simulator)

# Each program is linked twice: for the kit, and on the simulator so that its own code is tested.
foreach(program checks gemm streams)
  add_executable(kit_${program})
  target_link_libraries(kit_${program} PRIVATE kit_${program}_objects CUDA::cudart_static)
  target_link_options(kit_${program} PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(kit_${program} PROPERTIES SKIP_BUILD_RPATH ON)
  add_executable(simulated_${program})
  target_link_libraries(simulated_${program} PRIVATE kit_${program}_objects simulated_cuda_runtime)
endforeach()
target_sources(simulated_checks PRIVATE simulated/counting_on_host.cpp)
target_sources(simulated_streams PRIVATE simulated/counting_on_host.cpp)
target_sources(simulated_gemm PRIVATE simulated/gemm_on_host.cpp)
target_include_directories(simulated_gemm PRIVATE simulated "${example}")

# An ordinary program, with cubins for the kit to prune, and with PTX that is assembled here.
set(kit_sms 75 80 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND kit_sms 100 120)
endif()
list(TRANSFORM kit_sms REPLACE ".+" "-gencode=arch=compute_75,code=sm_\\0" OUTPUT_VARIABLE cubins)
list(TRANSFORM kit_sms REPLACE ".+" "--gpu=sm_\\0" OUTPUT_VARIABLE pools)
set(compile "${CUDAToolkit_NVCC_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/kernels/ordinary.cu"
  -gencode=arch=compute_75,code=compute_75 -Xcompiler=-static-libstdc++,-static-libgcc)
add_custom_command(OUTPUT ordinary assembled
  COMMAND ${compile} ${cubins} -o ordinary
  COMMAND ${compile} -o only_ptx
  COMMAND cubinet prune only_ptx ${pools} --assemble --nvcc "${CUDAToolkit_NVCC_EXECUTABLE}"
          -o assembled
  DEPENDS kernels/ordinary.cu cubinet
  VERBATIM)
add_custom_target(kit_programs DEPENDS ordinary assembled)

add_executable(kit_prune prune.cpp)
cubinet_link_statically(kit_prune minizip cubinet_llvm_bitstream)

set(folder "${PROJECT_BINARY_DIR}/gpu-kit")
add_custom_target(gpu-kit
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${folder}"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:kit_checks>" "${folder}/checks"
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:kit_streams>" "${folder}/streams"
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:kit_gemm>" "${folder}/gemm"
  COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" "${ptx_bundle}" "${folder}"
  COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kit_kernels" "${folder}/kernels"
  COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kit_several_gpus"
          "${folder}/several_gpus"
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:kit_prune>" "${folder}/prune"
  COMMAND "${CMAKE_COMMAND}" -E copy ordinary assembled "${CMAKE_CURRENT_SOURCE_DIR}/pruned.sh"
          "${CMAKE_CURRENT_SOURCE_DIR}/torch_operations.py" "${folder}"
  COMMAND "${CMAKE_COMMAND}" -E copy "$<TARGET_FILE:kit_prebuilt>" "${folder}/prebuilt"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "$<TARGET_PROPERTY:cubinet_python,SITE_PACKAGES>"
          "${folder}/python"
  COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/python_checks.py"
          "${PROJECT_SOURCE_DIR}/tests/python/device.py" "$<TARGET_PROPERTY:python_ops,CUBINET_BUNDLE>"
          "${folder}/python"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "$<TARGET_PROPERTY:gpu-kit,PEELED>" "${folder}"
  COMMENT "Assembling ${folder}"
  VERBATIM)
set(kit_parts
  cubinet_python kit_checks kit_gemm kit_prebuilt kit_programs kit_prune kit_ptx kit_streams python_ops)
add_dependencies(gpu-kit ${kit_parts})

cubinet_add_test(kit_test runtime SOURCES kit_test.cpp LIBRARIES cubinet_testing)
add_dependencies(kit_test
  ${kit_parts} simulated_checks simulated_gemm simulated_streams installed_files)
target_compile_definitions(kit_test PRIVATE
  "CMAKE=\"${CMAKE_COMMAND}\""
  "PTX_BUNDLE=\"${ptx_bundle}\""
  "SIMULATED_CHECKS=\"$<TARGET_FILE:simulated_checks>\""
  "SIMULATED_GEMM=\"$<TARGET_FILE:simulated_gemm>\""
  "SIMULATED_STREAMS=\"$<TARGET_FILE:simulated_streams>\"")
