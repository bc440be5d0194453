#[=======================================================================[.rst:
cubinet_adopt.cmake
-------------------

Calls ``cubinet_project`` for a project that is not edited.

.. code-block:: sh

  cmake -B build -DCUBINET_FLEET=fleet.toml \
    -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES="$(cubinet cmake-dir)/cubinet_adopt.cmake"
#]=======================================================================]
if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "cubinet needs CMake 3.25 or later")
endif()
include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

set(CUBINET_FLEET "" CACHE FILEPATH "The fleet file to build every CUDA target for")
set(CUBINET_GPUS "" CACHE STRING "Or the GPUs, as a list")
set(CUBINET_OPTIONS "" CACHE STRING "More arguments for cubinet_project, as a list")

# Not the whole package: its libraries cannot be imported before a language is enabled.
include("${CMAKE_CURRENT_LIST_DIR}/cubinetToolTargets.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/cubinet_project.cmake")

block()
  set(fleet "")
  if(NOT CUBINET_FLEET STREQUAL "")
    list(APPEND fleet FLEET "${CUBINET_FLEET}")
  endif()
  if(NOT CUBINET_GPUS STREQUAL "")
    list(APPEND fleet GPUS ${CUBINET_GPUS})
  endif()
  cubinet_project(${fleet} ${CUBINET_OPTIONS})
endblock()
