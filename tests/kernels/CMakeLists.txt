if(NOT TARGET reference)
  add_test(NAME ReferenceKernels.AreBuilt COMMAND "${CMAKE_COMMAND}" -E false)
  message(WARNING "The reference kernels are not built, so their tests will fail")
  return()
endif()

set(kernels "${PROJECT_SOURCE_DIR}/kernels")
set(host_kernels "${CMAKE_CURRENT_BINARY_DIR}/host")
set(peeled "${CMAKE_CURRENT_BINARY_DIR}/peeled")
cubinet_add_bundle(baselines CONFIG kit/cubinet.toml NO_SCAN)
set(bundles
  "REFERENCE_BUNDLE=\"$<TARGET_PROPERTY:reference,CUBINET_BUNDLE>\""
  "BASELINES_BUNDLE=\"$<TARGET_PROPERTY:baselines,CUBINET_BUNDLE>\""
  "SWEEP_BUNDLE=\"$<TARGET_PROPERTY:sweep,CUBINET_BUNDLE>\""
  "PEELED=\"${peeled}\"")

# The emulator's folder comes first, so that its ptx/primitives.cuh hides the real one.
add_library(kernel_numbers OBJECT emulator/numbers.cpp)
target_include_directories(kernel_numbers PUBLIC emulator "${kernels}" "${kernels}/include" .)
set_target_properties(kernel_numbers PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(kernel_numbers PRIVATE -O2 -fno-semantic-interposition)

add_library(kernel_emulator SHARED
  emulator/block.cpp emulator/memory.cpp emulator/tensor_core.cpp emulator/tma.cpp
  emulator/warp.cpp emulator/warpgroup.cpp)
target_link_libraries(kernel_emulator PUBLIC kernel_numbers)
target_include_directories(kernel_emulator PUBLIC ../simulator)
target_compile_options(kernel_emulator PRIVATE -O2 -fno-semantic-interposition -fno-sanitize=all)
target_link_options(kernel_emulator PRIVATE LINKER:-Bsymbolic-functions)

add_library(emulated_gpu STATIC emulated_gpu.cpp)
target_link_libraries(emulated_gpu
  PUBLIC kernel_emulator simulated_cuda_runtime PRIVATE cubinet_core ${CMAKE_DL_LIBS})
target_compile_definitions(emulated_gpu PRIVATE ${bundles} "HOST_KERNELS=\"${host_kernels}\"")
target_link_options(emulated_gpu INTERFACE -fsanitize=address)
add_dependencies(emulated_gpu reference baselines sweep)

# Compiles kernels for the host, through a file whose name tells every generator that this is C++.
function(add_host_library name definitions text)
  file(CONFIGURE OUTPUT "${host_kernels}/${name}.cpp" CONTENT "${text}\n")
  add_library(${name} MODULE "${host_kernels}/${name}.cpp")
  target_link_libraries(${name} PRIVATE kernel_emulator)
  target_compile_definitions(${name} PRIVATE ${definitions})
  target_compile_options(${name} PRIVATE -O1 -fsanitize=address -Wno-unknown-pragmas)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${host_kernels}"
    CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(emulated_gpu ${name})
endfunction()

# One variant's own source, as each of the GPUs after `element`.
function(add_host_kernel module source element)
  cmake_path(GET source STEM stem)
  foreach(sm IN LISTS ARGN)
    add_host_library(${module}-${stem}-${sm} "ELEMENT=${element};EMULATED_SM=${sm}"
      "#include \"${source}\"")
  endforeach()
endfunction()

add_host_kernel(gemm_portable gemm/portable.cu F16 75 80)
add_host_kernel(gemm_f16 gemm/sm75.cu F16 75)
add_host_kernel(gemm_f16 gemm/sm80.cu F16 80)
add_host_kernel(gemm_bf16 gemm/sm80.cu BF16 80)
add_host_kernel(gemm_tf32 gemm/sm80.cu TF32 80)
add_host_kernel(gemm_e4m3 gemm/sm80.cu E4M3 86 90)
add_host_kernel(gemm_f16_tma gemm/tma.cu F16 90)
add_host_kernel(gemm_bf16_tma gemm/tma.cu BF16 90)
add_host_kernel(gemm_e4m3_tma gemm/tma.cu E4M3 90)
add_host_kernel(attention_portable attention/portable.cu F16 75)
add_host_kernel(attention_f16 attention/tensor.cu F16 75 80 86)
add_host_kernel(attention_bf16 attention/tensor.cu BF16 80 86)
add_host_kernel(attention_f16 attention/sm90a.cu F16 90)
add_host_kernel(attention_bf16 attention/sm90a.cu BF16 90)
add_host_kernel(attention_f16_tma attention/tma.cu F16 90)
add_host_kernel(attention_bf16_tma attention/tma.cu BF16 90)
add_host_kernel(baselines kit/baselines.cu F16 90)
add_subdirectory(kit/sweep)

add_library(kernel_checks STATIC
  checks/array.cpp checks/attention.cpp checks/cases.cpp checks/gemm.cpp)
target_link_libraries(kernel_checks PUBLIC reference CUDA::toolkit kernel_numbers)
target_compile_options(kernel_checks PRIVATE -O1)

cubinet_add_test(kernels_test kernels
  SOURCES emulator_test.cpp host_test.cpp mutation_test.cpp numerical_test.cpp
  LIBRARIES kernel_checks emulated_gpu cubinet_testing)
add_dependencies(kernels_test peeled_bundles)
target_compile_definitions(kernels_test PRIVATE ${bundles} "CXX_COMPILER=\"${CMAKE_CXX_COMPILER}\"")
# It has the tool's Error, and the others have the C++ wrapper's.
set_source_files_properties(mutation_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(cute INTERFACE)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl)
target_include_directories(cute SYSTEM INTERFACE "${CUBINET_TEST_PARTS}/cutlass/include" ${cccl})
cubinet_add_test(kernel_layout_test kernels SOURCES layout_test.cpp tensor_core_test.cpp
  LIBRARIES cute kernel_emulator CUDA::toolkit)
target_compile_definitions(kernel_layout_test PRIVATE EMULATED_SM=90)
target_compile_options(kernel_layout_test PRIVATE -Wno-unknown-pragmas)

# The GPU kit's part.
add_executable(peel kit/peel.cpp)
target_link_libraries(peel PRIVATE cubinet_formats_bundle)
add_custom_command(OUTPUT "${peeled}/reference-ptx.cubinet"
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${peeled}"
  COMMAND peel "$<TARGET_PROPERTY:reference,CUBINET_BUNDLE>"
          "$<TARGET_PROPERTY:sweep,CUBINET_BUNDLE>" "${peeled}"
  DEPENDS peel reference sweep VERBATIM)
add_custom_target(peeled_bundles DEPENDS "${peeled}/reference-ptx.cubinet")

add_subdirectory(kit)

# examples/several_gpus, for the kit and on the emulator.
add_library(several_gpus_objects OBJECT "${PROJECT_SOURCE_DIR}/examples/several_gpus/main.cpp")
target_link_libraries(several_gpus_objects PUBLIC reference CUDA::toolkit)
add_executable(kit_several_gpus)
target_link_libraries(kit_several_gpus PRIVATE several_gpus_objects CUDA::cudart_static)
target_link_options(kit_several_gpus PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(kit_several_gpus PROPERTIES SKIP_BUILD_RPATH ON)
add_dependencies(gpu-kit kit_several_gpus)
add_dependencies(kit_test kit_several_gpus)

add_library(emulated_machine OBJECT emulated_machine.cpp)
target_link_libraries(emulated_machine PUBLIC emulated_gpu)
add_executable(simulated_several_gpus)
target_link_libraries(simulated_several_gpus PRIVATE several_gpus_objects emulated_machine)
# The same, as flags that come before another project's own objects.
string(JOIN " " emulated_machine_flags -fsanitize=address $<TARGET_OBJECTS:emulated_machine>
  -Wl,--whole-archive $<TARGET_FILE:emulated_gpu> $<TARGET_FILE:simulated_cuda_runtime>
  -Wl,--no-whole-archive $<TARGET_FILE:kernel_emulator> $<TARGET_FILE:cubinet_simulator>
  -Wl,-rpath,$<TARGET_FILE_DIR:kernel_emulator>:$<TARGET_FILE_DIR:cubinet_simulator>)

cubinet_add_test(kernel_programs_test kernels
  SOURCES kit/programs_test.cpp machine_code_test.cpp several_gpus_test.cpp
  LIBRARIES cubinet_formats_bundle cubinet_testing)
add_dependencies(kernel_programs_test
  simulated_kernels simulated_several_gpus peeled_bundles installed_files)
target_compile_definitions(kernel_programs_test PRIVATE ${bundles}
  "CMAKE=\"${CMAKE_COMMAND}\""
  "EMULATED_MACHINE_FLAGS=\"${emulated_machine_flags}\""
  "SIMULATED_EXAMPLE=\"$<TARGET_FILE:simulated_several_gpus>\""
  "SIMULATED_KIT=\"$<TARGET_FILE:simulated_kernels>\"")
