cmake_minimum_required(VERSION 3.25)
project(adopt LANGUAGES CXX CUDA)

add_executable(solver main.cpp sum.cu)
target_compile_features(solver PRIVATE cxx_std_17 cuda_std_17)

# The three lines. Without them this is an ordinary CUDA project.
find_package(cubinet REQUIRED)
cubinet_target(solver FLEET fleet.toml)
cubinet_sources(solver SOURCES sum_hopper.cu REQUIRES sm_90a)

# Optional: the start-up check that main.cpp makes.
target_link_libraries(solver PRIVATE cubinet::runtime)
