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

# What the kit's programs share.
add_library(kit_headers INTERFACE)
target_include_directories(kit_headers INTERFACE .)
find_package(nlohmann_json REQUIRED)
target_link_libraries(kit_headers INTERFACE
  CUDA::toolkit nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

add_subdirectory(questions)
add_subdirectory(runner)

cubinet_add_bundle(kit_typed ARCHITECTURES all-major SOURCES kernels/typed.cu)
cubinet_add_bundle(kit_compact ARCHITECTURES all-major SOURCES kernels/basics.cu STORAGE compact
  NO_SCAN)

# `fast` mode builds a source with a wrong `multiply_add`, and then the right one. So in this bundle
# that kernel was compiled apart, and spliced into cubins from the cache.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/basics.cu)
file(READ kernels/basics.cu source)
string(REPLACE "factor + add" "factor - add" source "${source}")
file(CONFIGURE OUTPUT wrong_basics.cu CONTENT "${source}" @ONLY)
set(build_fast "${CMAKE_COMMAND}" -E env CUBINET_CACHE_DIR=spliced/cache "$<TARGET_FILE:cubinet>"
  build spliced/basics.cu --arch all-major --mode fast --nvcc "${CUDAToolkit_NVCC_EXECUTABLE}" -q)
add_custom_command(OUTPUT kit_spliced.cubinet
  COMMAND "${CMAKE_COMMAND}" -E rm -rf spliced
  COMMAND "${CMAKE_COMMAND}" -E copy wrong_basics.cu spliced/basics.cu
  COMMAND ${build_fast} -o spliced/kit_spliced.cubinet
  COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/kernels/basics.cu" spliced
  COMMAND ${build_fast} -o kit_spliced.cubinet
  DEPENDS kernels/basics.cu cubinet
  VERBATIM)
add_custom_target(kit_spliced DEPENDS kit_spliced.cubinet)

add_library(kit_checks_objects OBJECT checks.cpp bundles.cpp shapes.cpp)
target_link_libraries(kit_checks_objects PUBLIC kit kit_compact kit_typed CUDA::toolkit)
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
foreach(program checks gemm questions streams)
  add_executable(kit_${program})
  target_link_libraries(kit_${program} PRIVATE kit_${program}_objects CUDA::cudart_static)
  target_link_options(kit_${program} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
  set_target_properties(kit_${program} PROPERTIES SKIP_BUILD_RPATH ON)
  add_executable(simulated_${program})
  target_link_libraries(simulated_${program} PRIVATE kit_${program}_objects simulated_cuda_runtime)
endforeach()
# The decoder's libzstd, which the machine with the GPU may lack. The shared one is then not needed.
find_library(CUBINET_STATIC_ZSTD libzstd.a REQUIRED)
target_link_options(kit_checks PRIVATE LINKER:--as-needed
  "LINKER:--whole-archive,${CUBINET_STATIC_ZSTD},--no-whole-archive")
add_library(kernels_on_host OBJECT simulated/kernels_on_host.cpp)
target_link_libraries(kernels_on_host PUBLIC cubinet_simulator)
foreach(program checks questions streams)
  target_link_libraries(simulated_${program} PRIVATE kernels_on_host)
endforeach()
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

# The programs go without their symbols, which would take a tenth of the kit's 50 MB.
set(folder "${PROJECT_BINARY_DIR}/gpu-kit")
set(copy_programs "")
foreach(program checks gemm kernels prebuilt prune questions runner several_gpus streams)
  list(APPEND copy_programs COMMAND "${CMAKE_STRIP}"
    "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kit_${program}" -o "${folder}/${program}")
endforeach()
set(scripts pruned.sh python.sh run.sh torch_operations.py)
list(TRANSFORM scripts PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
add_custom_target(gpu-kit
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${folder}"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory questions/samples "${folder}/samples"
  ${copy_programs}
  COMMAND "${CMAKE_COMMAND}" -E copy ${scripts} ordinary assembled "${ptx_bundle}"
          kit_spliced.cubinet "${folder}"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "$<TARGET_PROPERTY:cubinet_python,SITE_PACKAGES>"
          "${folder}/python"
  COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/python_checks.py"
          "${PROJECT_SOURCE_DIR}/tests/python/device.py" "$<TARGET_PROPERTY:python_ops,CUBINET_BUNDLE>"
          "${folder}/python"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory "$<TARGET_PROPERTY:gpu-kit,PEELED>" "${folder}"
  COMMENT "Assembling ${folder}"
  VERBATIM)
add_dependencies(gpu-kit cubinet_python kit_checks kit_gemm kit_prebuilt kit_programs kit_prune
  kit_ptx kit_questions kit_runner kit_samples kit_spliced kit_streams python_ops)

cubinet_add_test(kit_test runtime
  SOURCES kit_test.cpp replay_test.cpp runner_test.cpp simulated_kit_test.cpp
  LIBRARIES cubinet_testing)
add_dependencies(kit_test installed_files kit_ptx kit_spliced python_rig
  simulated_checks simulated_gemm simulated_prebuilt simulated_questions simulated_streams)
target_compile_definitions(kit_test PRIVATE
  "CMAKE=\"${CMAKE_COMMAND}\""
  "PTX_BUNDLE=\"${ptx_bundle}\""
  "SIMULATED_CHECKS=\"$<TARGET_FILE:simulated_checks>\""
  "SIMULATED_GEMM=\"$<TARGET_FILE:simulated_gemm>\""
  "SIMULATED_STREAMS=\"$<TARGET_FILE:simulated_streams>\"")
