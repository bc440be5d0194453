find_package(benchmark REQUIRED)

add_executable(launch_benchmark launch_benchmark.cpp)
target_compile_options(launch_benchmark PRIVATE -O2)
target_link_libraries(launch_benchmark PRIVATE ops cubinet_simulator benchmark::benchmark_main)
