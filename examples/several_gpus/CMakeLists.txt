cmake_minimum_required(VERSION 3.25)
project(several_gpus LANGUAGES CXX)

find_package(cubinet REQUIRED COMPONENTS reference)
cubinet_find_toolkit(REQUIRED)

add_executable(several_gpus main.cpp)
# cubinet loads and launches; the CUDA runtime is here for memory, copies and streams.
target_link_libraries(several_gpus PRIVATE cubinet::reference CUDA::cudart_static)
