# The libraries that the tool is built with.
find_package(CLI11 REQUIRED)
include("${CMAKE_CURRENT_LIST_DIR}/text_libraries.cmake")
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET GLOBAL liblz4)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(archive REQUIRED IMPORTED_TARGET GLOBAL libarchive)
pkg_check_modules(crypto REQUIRED IMPORTED_TARGET GLOBAL libcrypto)
pkg_check_modules(curl REQUIRED libcurl>=7.66)
find_path(CUBINET_MINIZIP_INCLUDE minizip/zip.h REQUIRED)
find_library(CUBINET_MINIZIP_LIBRARY minizip REQUIRED)
if(NOT CUBINET_STATIC_LIBRARIES)
  return()
endif()

target_link_libraries(PkgConfig::crypto INTERFACE ${CMAKE_DL_LIBS} Threads::Threads)
# libarchive also lists libxml2 and LZO, for formats that cubinet does not ask for.
foreach(name IN ITEMS bz2 lzma iconv)
  find_library(${name}_library ${name} REQUIRED NO_CACHE)
  target_link_libraries(PkgConfig::archive INTERFACE "${${name}_library}")
endforeach()
# CMake keeps files in order after libarchive.a, but would let the files of a target go before it.
target_link_libraries(PkgConfig::archive INTERFACE
  ${crypto_LINK_LIBRARIES} ${lz4_LINK_LIBRARIES} ${zlib_LINK_LIBRARIES} ${zstd_LINK_LIBRARIES}
  PkgConfig::crypto)
