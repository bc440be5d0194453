# What find_package(cubinet) reads. Every path is relative to this file, so the prefix can move.
if(CMAKE_VERSION VERSION_LESS 3.25)
  set(cubinet_FOUND FALSE)
  set(cubinet_NOT_FOUND_MESSAGE "cubinet needs CMake 3.25 or later")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/cubinetRuntimeTargets.cmake")
# The runtime can be installed without the tool.
include("${CMAKE_CURRENT_LIST_DIR}/cubinetToolTargets.cmake" OPTIONAL)

if(DEFINED cubinet_FIND_REQUIRED_reference)
  include("${CMAKE_CURRENT_LIST_DIR}/cubinetReferenceTargets.cmake" OPTIONAL)
  if(TARGET cubinet::reference)
    set(cubinet_reference_FOUND TRUE)
  elseif(cubinet_FIND_REQUIRED_reference)
    set(cubinet_FOUND FALSE)
    set(cubinet_NOT_FOUND_MESSAGE
      "this cubinet has no reference kernels; build it with CUDA 12.8 or later")
    return()
  endif()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/cubinet_add_bundle.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cubinet_find_toolkit.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cubinet_project.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cubinet_sources.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cubinet_target.cmake")
