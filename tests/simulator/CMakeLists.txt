find_package(nlohmann_json REQUIRED)
find_library(CUBINET_SIM_LZ4 lz4 REQUIRED)
find_library(CUBINET_SIM_ZSTD zstd REQUIRED)

add_library(cubinet_simulator SHARED
  contexts.cpp cubin.cpp devices.cpp driver.cpp environment.cpp errors.cpp functions.cpp image.cpp
  launch.cpp libraries.cpp memory.cpp proc_address.cpp ptx.cpp record.cpp rules.cpp streams.cpp
  events.cpp tensor_map.cpp)
# Alone in its folder, which programs get as LD_LIBRARY_PATH.
set_target_properties(cubinet_simulator PROPERTIES
  OUTPUT_NAME cuda
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/driver")
target_include_directories(cubinet_simulator PUBLIC .)
target_include_directories(cubinet_simulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
# In a conda toolkit, CUDAToolkit_BIN_DIR holds nvcc alone.
cmake_path(REPLACE_FILENAME CUDAToolkit_NVCC_EXECUTABLE ptxas OUTPUT_VARIABLE ptxas)
target_compile_definitions(cubinet_simulator PRIVATE CUBINET_TOOLKIT_PTXAS="${ptxas}")
target_compile_options(cubinet_simulator PRIVATE -O2 -fno-semantic-interposition)
target_link_options(cubinet_simulator PRIVATE LINKER:-Bsymbolic LINKER:-z,nodelete)
target_link_libraries(cubinet_simulator PRIVATE
  nlohmann_json::nlohmann_json Threads::Threads "${CUBINET_SIM_LZ4}" "${CUBINET_SIM_ZSTD}")
cubinet_compile_in_batches(cubinet_simulator CUDA::toolkit nlohmann_json::nlohmann_json)

add_subdirectory(tests)
