find_package(CLI11 REQUIRED)

add_executable(build_benchmark
  checkout.cpp compiler.cpp database.cpp machine_code.cpp main.cpp measure.cpp ours.cpp report.cpp
  sccache.cpp units.cpp)
target_link_libraries(build_benchmark PRIVATE cubinet_compile cubinet_formats CLI11::CLI11)
target_compile_definitions(build_benchmark PRIVATE
  "SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\""
  "DEFAULT_NVCC=\"${CUDAToolkit_NVCC_EXECUTABLE}\""
  "CUBINET_PROGRAM=\"$<TARGET_FILE:cubinet>\""
  "LAUNCHER_PROGRAM=\"$<TARGET_FILE:cubinet-launch>\"")
cubinet_compile_in_batches(build_benchmark cubinet_compile CLI11::CLI11)
add_dependencies(build_benchmark cubinet cubinet-launch)

cubinet_add_test(build_benchmark_test cli
  SOURCES build_benchmark_test.cpp
  LIBRARIES cubinet_testing)
add_dependencies(build_benchmark_test build_benchmark)
