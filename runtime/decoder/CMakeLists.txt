# The only part of the runtime with a dependency, and so left out where that is missing.
find_path(CUBINET_ZSTD_INCLUDE_DIR zstd.h)
find_library(CUBINET_ZSTD_LIBRARY zstd)
if(NOT CUBINET_ZSTD_INCLUDE_DIR OR NOT CUBINET_ZSTD_LIBRARY)
  message(STATUS "cubinet: without libzstd, there is no decoder for compact bundles")
  return()
endif()

add_library(cubinet_decoder STATIC decode.cpp install.cpp)
add_library(cubinet::decoder ALIAS cubinet_decoder)
target_include_directories(cubinet_decoder PRIVATE .. ../include "${CUBINET_ZSTD_INCLUDE_DIR}")
target_link_libraries(cubinet_decoder PRIVATE
  "$<BUILD_INTERFACE:${CUBINET_ZSTD_LIBRARY}>" "$<INSTALL_INTERFACE:zstd>")
target_link_options(cubinet_decoder INTERFACE "$<HOST_LINK:LINKER:--undefined=cubinet_decoder>")
set_target_properties(cubinet_decoder PROPERTIES
  EXPORT_NAME decoder POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
