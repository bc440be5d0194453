cmake_minimum_required(VERSION 3.25)
project(gemm LANGUAGES CXX)

find_package(cubinet REQUIRED)
cubinet_find_toolkit(REQUIRED)

cubinet_add_bundle(kernels CONFIG cubinet.toml)

add_executable(gemm main.cpp)
target_compile_features(gemm PRIVATE cxx_std_17)
# cubinet loads and launches; the CUDA runtime is here for memory and copies.
target_link_libraries(gemm PRIVATE kernels CUDA::cudart_static)
