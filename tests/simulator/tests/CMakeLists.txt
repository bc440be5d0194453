set(images sm_80.cubin sm_86.cubin sm_90a.cubin sm_100f.cubin compute_80.ptx compute_90a.ptx)
foreach(image IN LISTS images)
  string(REPLACE "." ";-" target_and_kind ${image})
  add_custom_command(OUTPUT ${image}
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -arch ${target_and_kind}
      "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu" -o ${image}
    DEPENDS kernels.cu
    VERBATIM)
endforeach()

cubinet_add_test(simulator_test simulator
  SOURCES capture_test.cpp launch_test.cpp load_test.cpp machine_test.cpp ${images}
          tensor_map_test.cpp
  LIBRARIES cubinet_simulator cubinet_testing ${CMAKE_DL_LIBS})
