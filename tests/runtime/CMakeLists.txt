add_subdirectory(core)

# Fixed toolkits, because the tests know which drivers their images need.
foreach(version 12.0 12.4 12.9 13.2)
  set(bin_${version} "${CUBINET_TEST_PARTS}/cuda-${version}/bin")
  if(version STREQUAL "${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}")
    set(bin_${version} "${CUDAToolkit_BIN_DIR}")
  endif()
endforeach()
set(bin_13.5 "${CUBINET_TEST_PARTS}/cuda-13.5/nvidia/cu13/bin")
cubinet_add_bundle(ops CONFIG kernels/cubinet.toml NVCC "${bin_12.4}/nvcc")
cubinet_add_bundle(recent ARCHITECTURES 80 SOURCES kernels/tiles.cu NVCC "${bin_13.2}/nvcc")
foreach(version 12.9 13.2 13.5)
  string(REPLACE . _ name clusters_${version})
  cubinet_add_bundle(${name} CONFIG kernels/clusters.toml NVCC "${bin_${version}}/nvcc" NO_SCAN)
endforeach()
set(ops_bundle "OPS_BUNDLE=\"$<TARGET_PROPERTY:ops,CUBINET_BUNDLE>\"")

add_library(runtime_fixture STATIC fixture.cpp)
target_link_libraries(runtime_fixture PUBLIC ops cubinet_simulator GTest::gmock)
target_compile_definitions(runtime_fixture PUBLIC "${ops_bundle}" "OLD_PTXAS=\"${bin_12.0}/ptxas\"")

cubinet_add_test(runtime_test runtime
  SOURCES abi_test.cpp bundle_test.cpp clusters_test.cpp context_test.cpp eager_test.cpp
          launch_test.cpp selection_test.cpp tensor_map_test.cpp
  LIBRARIES runtime_fixture clusters_12_9 clusters_13_2 clusters_13_5 recent cubinet_util)
target_compile_definitions(runtime_test PRIVATE "RECENT_PTXAS=\"${bin_13.2}/ptxas\"")

# Alone, because it links the decoder.
cubinet_add_bundle(compact_ops CONFIG kernels/cubinet.toml STORAGE compact NVCC "${bin_12.4}/nvcc"
  NO_SCAN)
cubinet_add_bundle(lowered ARCHITECTURES 80 SOURCES kernels/tiles.cu LOWER_PTX STORAGE compact
  NVCC "${bin_13.2}/nvcc" NO_SCAN)
set(compact_bundle "COMPACT_BUNDLE=\"$<TARGET_PROPERTY:compact_ops,CUBINET_BUNDLE>\"")
cubinet_add_test(runtime_compact_test runtime
  SOURCES compact_test.cpp LIBRARIES runtime_fixture compact_ops lowered cubinet_util)
target_compile_definitions(runtime_compact_test PRIVATE "${compact_bundle}")

# Alone, so that little is built for ThreadSanitizer.
cubinet_add_test(runtime_threads_test runtime SOURCES threads_test.cpp LIBRARIES runtime_fixture)

# Alone, because it replaces operator new.
cubinet_add_test(runtime_cost_test runtime SOURCES cost_test.cpp LIBRARIES runtime_fixture)
target_link_options(runtime_cost_test PRIVATE LINKER:--wrap=pthread_mutex_lock)

add_executable(runtime_probe probe.c)
set_target_properties(runtime_probe PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(runtime_probe PRIVATE -pedantic-errors)
target_link_libraries(runtime_probe PRIVATE cubinet::runtime_shared)

find_file(CUBINET_LINK_STUB libcuda.so REQUIRED NO_DEFAULT_PATH PATH_SUFFIXES stubs
  PATHS "${CUDAToolkit_LIBRARY_DIR}" "${CUDAToolkit_TARGET_DIR}/lib")
cubinet_add_test(runtime_library_test runtime
  SOURCES library_test.cpp LIBRARIES cubinet_testing ${CMAKE_DL_LIBS})
add_dependencies(runtime_library_test runtime_probe ops compact_ops cubinet_decoder cubinet_simulator)
target_compile_definitions(runtime_library_test PRIVATE
  "${ops_bundle}"
  "${compact_bundle}"
  "DECODER_DIR=\"$<TARGET_FILE_DIR:cubinet_decoder>\""
  "PROBE=\"$<TARGET_FILE:runtime_probe>\""
  "STATIC_RUNTIME=\"$<TARGET_FILE:cubinet_runtime>\""
  "SHARED_RUNTIME=\"$<TARGET_FILE:cubinet_runtime_shared>\""
  "SIMULATOR_DIR=\"$<TARGET_FILE_DIR:cubinet_simulator>\""
  "LINK_STUB=\"${CUBINET_LINK_STUB}\""
  "CUDA_LIBRARY_DIR=\"${CUDAToolkit_LIBRARY_DIR}\""
  "C_COMPILER=\"${CMAKE_C_COMPILER}\"")

cubinet_add_test(runtime_search_test runtime
  SOURCES search_test.cpp LIBRARIES runtime_fixture cubinet_bundle_ship)
