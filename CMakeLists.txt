cmake_minimum_required(VERSION 3.25)
project(cubinet VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "A toolchain for multi-architecture CUDA binaries")

# Inside another project, the tool is of use only if it can run there and no other is named.
set(wants_tool ON)
if(NOT PROJECT_IS_TOP_LEVEL AND (CMAKE_CROSSCOMPILING OR CUBINET_EXECUTABLE))
  set(wants_tool OFF)
endif()
option(CUBINET_BUILD_TOOL "Build the cubinet command; without it only the runtime is built"
  ${wants_tool})
option(CUBINET_INSTALL "Make install rules" ${PROJECT_IS_TOP_LEVEL})
option(CUBINET_BUILD_KERNELS "Build the reference kernels, given CUDA 12.8 or later"
  ${PROJECT_IS_TOP_LEVEL})
option(CUBINET_BUILD_AUDITOR "Build cubinet-audit, which needs static libraries" OFF)
option(CUBINET_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(CUBINET_STATIC_LIBRARIES "Link the tool's libraries into it" OFF)
option(CUBINET_BATCH_SOURCES "Compile several sources at once" ON)
option(CUBINET_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${CUBINET_WERROR}>>:-Werror>"
  # GCC 12 reports overlaps inside std::string that cannot happen (GCC bug 105329).
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>")

if(CUBINET_STATIC_LIBRARIES)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()

include(GNUInstallDirs)
# The folder that gets `cmake` and `pkgconfig`. The wheel has another.
if(NOT CUBINET_PACKAGE_DIR)
  set(CUBINET_PACKAGE_DIR "${CMAKE_INSTALL_LIBDIR}")
endif()
include(cmake-modules/cubinet_add_bundle.cmake)
include(cmake-modules/cubinet_find_toolkit.cmake)
include(cmake-modules/cubinet_project.cmake)
include(cmake-modules/cubinet_sources.cmake)
include(cmake-modules/cubinet_target.cmake)
include(tool/batches.cmake)
find_package(Threads REQUIRED)

# Another project builds only the parts that it uses.
set(only_if_used "")
if(NOT PROJECT_IS_TOP_LEVEL AND NOT CUBINET_INSTALL)
  set(only_if_used EXCLUDE_FROM_ALL)
endif()
add_subdirectory(runtime ${only_if_used})
if(CUBINET_BUILD_TOOL)
  add_subdirectory(tool ${only_if_used})
endif()
if(CUBINET_INSTALL)
  add_subdirectory(cmake-modules)
endif()
if(CUBINET_BUILD_KERNELS AND CUBINET_BUILD_TOOL)
  add_subdirectory(kernels)
endif()
if(CUBINET_INSTALL)
  add_subdirectory(packaging)
endif()

if(CUBINET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PROJECT_IS_TOP_LEVEL AND CUBINET_BUILD_TOOL)
  include(devtools/precompiled_headers.cmake)
endif()
