#[=======================================================================[.rst:
cubinet_find_toolkit
--------------------

``find_package(CUDAToolkit)``, for a toolkit that ``CUDACXX`` names or that pip
installed.

.. code-block:: cmake

  cubinet_find_toolkit([<version>] [REQUIRED] [QUIET])

The arguments and the results are those of ``find_package(CUDAToolkit)``. That
alone ignores ``CUDACXX`` in older CMakes, and does not accept pip's toolkit,
which has ``libcudart.so.13`` but no ``libcudart.so``.

An enabled CUDA compiler and ``CUDAToolkit_ROOT`` win over ``CUDACXX``. Like
``find_package``, this keeps its choice in the cache.
#]=======================================================================]
include_guard(GLOBAL)

function(_cubinet_prepare_toolkit_search)
  if(CMAKE_CUDA_COMPILER_LOADED)
    set(roots "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}")
  else()
    set(roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT})
  endif()
  if(NOT roots)
    if(NOT "$ENV{CUDACXX}" STREQUAL "")
      find_program(CUDAToolkit_NVCC_EXECUTABLE "$ENV{CUDACXX}" REQUIRED)
    endif()
    set(nvcc "${CUDAToolkit_NVCC_EXECUTABLE}")
    if(NOT nvcc)
      unset(nvcc)
      find_program(nvcc nvcc PATHS ENV CUDA_PATH PATH_SUFFIXES bin NO_CACHE)
    endif()
    # Only nvcc can say where it is, since it may be behind a wrapper.
    execute_process(COMMAND "${nvcc}" --dryrun -E -x cu /dev/null OUTPUT_QUIET ERROR_VARIABLE plan)
    if(plan MATCHES "#\\$ _HERE_=([^\n]+)")
      cmake_path(GET CMAKE_MATCH_1 PARENT_PATH roots)
    endif()
  endif()

  foreach(root IN LISTS roots)
    file(GLOB runtime "${root}/lib/libcudart.so.[0-9][0-9]")
    if(runtime AND NOT EXISTS "${root}/lib/libcudart.so")
      set(CUDA_CUDART "${runtime}" CACHE FILEPATH "The CUDA runtime library")
      set(CUDA_cudart_LIBRARY "${runtime}" CACHE FILEPATH "The CUDA runtime library")
    endif()
    if(EXISTS "${root}/bin/nvcc")
      break()
    endif()
  endforeach()
endfunction()

# A macro, so that the results are set in the caller's scope.
macro(cubinet_find_toolkit)
  _cubinet_prepare_toolkit_search()
  find_package(CUDAToolkit ${ARGN})
endmacro()
