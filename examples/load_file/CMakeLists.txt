cmake_minimum_required(VERSION 3.25)
project(load_file LANGUAGES C)

find_package(cubinet REQUIRED)

# The program needs only the runtime: no toolkit, no CUDA header and no C++.
add_executable(load_file main.c)
target_link_libraries(load_file PRIVATE cubinet::runtime)

# This makes greet.cubinet to try it on. The bundle is not linked.
cubinet_add_bundle(greet GPUS A100 H100 SOURCES greet.cu)
