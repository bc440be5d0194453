add_executable(storage_benchmark storage_benchmark.cpp)
target_link_libraries(storage_benchmark PRIVATE
  cubinet_bundle cubinet_formats cubinet_testing cubinet::decoder cubinet::runtime)
add_dependencies(storage_benchmark cubinet)
