cmake_minimum_required(VERSION 3.25)
project(reference LANGUAGES CXX)

find_package(cubinet REQUIRED COMPONENTS reference)

add_executable(reference main.cpp)
target_link_libraries(reference PRIVATE cubinet::reference)
