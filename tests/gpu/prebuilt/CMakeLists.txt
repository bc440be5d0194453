# The kit's check of prebuilt images: the Triton example's kernel, in every form that a bundle takes.
set(example "${PROJECT_SOURCE_DIR}/examples/triton")
find_program(CUBINET_PYTHON python3 REQUIRED)
set(triton_cubins sum_rows.sm_80.cubin sum_rows.sm_90.cubin)
add_custom_command(OUTPUT ${triton_cubins}
  COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${CUBINET_TEST_PARTS}/triton"
          "TRITON_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/triton"
          "${CUBINET_PYTHON}" "${example}/compile.py" .
  DEPENDS "${example}/compile.py"
  VERBATIM)

set(sms 75 80 90)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND sms 100 120)
endif()
configure_file("${example}/sum_rows.cu" sum_rows.cu COPYONLY)
set(files ${triton_cubins})
function(compile_sum_rows file)
  add_custom_command(OUTPUT ${file}
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" sum_rows.cu ${ARGN} -o ${file}
    DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/sum_rows.cu"
    VERBATIM)
  set(files ${files} ${file} PARENT_SCOPE)
endfunction()
list(TRANSFORM sms REPLACE ".+" "-gencode=arch=compute_75,code=sm_\\0" OUTPUT_VARIABLE gencodes)
compile_sum_rows(fatbin.fatbin -fatbin ${gencodes} -gencode=arch=compute_75,code=compute_75)
compile_sum_rows(ptx.ptx -ptx -arch=compute_75)
set(cubin_modules "")
foreach(sm IN LISTS sms)
  compile_sum_rows(cubin.sm_${sm}.cubin -cubin -arch=sm_${sm})
  string(APPEND cubin_modules
    "\n[[module]]\nsource = \"cubin.sm_${sm}.cubin\"\nblock = 32\noptional = true\n")
endforeach()

list(JOIN sms " " architectures)
configure_file(cubinet.toml.in cubinet.toml @ONLY)
list(TRANSFORM files PREPEND "${CMAKE_CURRENT_BINARY_DIR}/")
cubinet_add_bundle(prebuilt_forms CONFIG "${CMAKE_CURRENT_BINARY_DIR}/cubinet.toml" NO_SCAN
  DEPENDS ${files})

add_library(kit_prebuilt_objects OBJECT check.cpp)
target_link_libraries(kit_prebuilt_objects PUBLIC prebuilt_forms CUDA::toolkit)
add_executable(kit_prebuilt)
target_link_libraries(kit_prebuilt PRIVATE kit_prebuilt_objects CUDA::cudart_static)
target_link_options(kit_prebuilt PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(kit_prebuilt PROPERTIES SKIP_BUILD_RPATH ON)

# Shared, so that the example's own project can link it ahead of the real CUDA runtime.
add_library(simulated_sum_rows SHARED sum_rows_on_host.cpp ../simulated/cuda_runtime.cpp)
target_link_libraries(simulated_sum_rows PUBLIC cubinet_simulator)
add_executable(simulated_prebuilt)
target_link_libraries(simulated_prebuilt PRIVATE kit_prebuilt_objects simulated_sum_rows)
add_executable(idle_prebuilt)
target_link_libraries(idle_prebuilt PRIVATE kit_prebuilt_objects simulated_cuda_runtime)

cubinet_add_test(kit_prebuilt_test runtime SOURCES triton_test.cpp LIBRARIES cubinet_testing)
add_dependencies(kit_prebuilt_test idle_prebuilt installed_files kit_prebuilt simulated_prebuilt)
target_compile_definitions(kit_prebuilt_test PRIVATE
  "CMAKE=\"${CMAKE_COMMAND}\""
  "PYTHON=\"${CUBINET_PYTHON}\""
  "SIMULATED_SUM_ROWS=\"$<TARGET_FILE:simulated_sum_rows>\"")
