cmake_minimum_required(VERSION 3.25)
project(sum_rows LANGUAGES CXX)

find_package(cubinet REQUIRED)
cubinet_find_toolkit(REQUIRED)
find_package(Python3 REQUIRED)

set(cubins sum_rows.sm_80.cubin sum_rows.sm_90.cubin)
list(TRANSFORM cubins PREPEND "${PROJECT_BINARY_DIR}/")
add_custom_command(OUTPUT ${cubins}
  COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/compile.py" "${PROJECT_BINARY_DIR}"
  DEPENDS compile.py
  VERBATIM)

# Paths in a cubinet.toml start at its own folder, so it goes to where the cubins are made.
foreach(file cubinet.toml fleet.toml sum_rows.cu)
  configure_file(${file} ${file} COPYONLY)
endforeach()
cubinet_add_bundle(kernels CONFIG "${PROJECT_BINARY_DIR}/cubinet.toml" DEPENDS ${cubins})

add_executable(sum_rows main.cpp)
target_compile_features(sum_rows PRIVATE cxx_std_17)
# cubinet loads and launches; the CUDA runtime is here for memory and copies.
target_link_libraries(sum_rows PRIVATE kernels CUDA::cudart_static)
