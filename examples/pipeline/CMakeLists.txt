cmake_minimum_required(VERSION 3.25)
project(pipeline LANGUAGES CXX)

# The package from a pipeline, if it is on CMAKE_PREFIX_PATH. Otherwise the kernels are built here.
find_package(ops QUIET CONFIG)
if(NOT ops_FOUND)
  find_package(cubinet REQUIRED)
  cubinet_add_bundle(ops CONFIG cubinet.toml)
  add_library(ops::ops ALIAS ops)
endif()

add_executable(pipeline main.cpp)
target_compile_features(pipeline PRIVATE cxx_std_17)
target_link_libraries(pipeline PRIVATE ops::ops)
