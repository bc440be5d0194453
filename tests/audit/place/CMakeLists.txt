set(nvcc "${CUBINET_TEST_PARTS}/cuda-12.9/bin/nvcc")
if(CUDAToolkit_VERSION MATCHES "^12\\.9\\.")
  set(nvcc "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()
set(source "${PROJECT_SOURCE_DIR}/tests/data/verdicts/plain.cu")
add_custom_command(OUTPUT job.fatbin
  COMMAND "${nvcc}" -fatbin -gencode arch=compute_75,code=compute_75
          -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90
          "${source}" -o job.fatbin
  DEPENDS "${source}"
  VERBATIM)
add_custom_target(place_samples DEPENDS job.fatbin)

add_library(place_fixture STATIC placing.cpp)
target_include_directories(place_fixture PUBLIC .)
target_link_libraries(place_fixture PUBLIC cubinet_testing)
add_dependencies(place_fixture cubinet place_samples)

cubinet_add_test(place_test cli
  SOURCES affinity_test.cpp hosts_test.cpp place_test.cpp
  LIBRARIES place_fixture)
