cmake_minimum_required(VERSION 3.25)
project(typed LANGUAGES CXX)

find_package(cubinet REQUIRED)

cubinet_add_bundle(ops GPUS A100 H100 SOURCES kernels.cu)

# An ordinary C++ program: it sees no CUDA header, and links no CUDA library.
add_executable(typed main.cpp)
target_compile_features(typed PRIVATE cxx_std_17)
target_link_libraries(typed PRIVATE ops)
