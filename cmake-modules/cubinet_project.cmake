include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

include("${CMAKE_CURRENT_LIST_DIR}/detail/adopt.cmake")

#[=======================================================================[.rst:
cubinet_project
---------------

``cubinet_target`` for every CUDA target of the current project.

.. code-block:: cmake

  cubinet_project([<option of cubinet_target>...] [EXCLUDE <target>...])

The targets may be defined before or after the call, in any directory under the
project's. Call it before ``add_subdirectory`` if you can: only then can it take
``-gencode`` flags out of that directory's ``CMAKE_CUDA_FLAGS``. A target that
has its own ``cubinet_target`` call keeps it.

``EXCLUDE <target>...``
  Leave these alone.

If CUDA is not enabled yet and nothing has set ``CMAKE_CUDA_ARCHITECTURES``, this
sets it to the plan, since projects choose their sources and macros by it. Prints
one line when the top-level directory ends, and warns if it found no CUDA target.
#]=======================================================================]
function(cubinet_project)
  set(caller cubinet_project)
  cmake_parse_arguments(PARSE_ARGV 0 arg "${_CUBINET_FLAG_KEYWORDS}" "${_CUBINET_VALUE_KEYWORDS}"
    "${_CUBINET_LIST_KEYWORDS};EXCLUDE")
  _cubinet_check_adoption_arguments("${ARGN}")
  _cubinet_add_project("${PROJECT_BINARY_DIR}")
  # In the cache, where enable_language would have put nvcc's default, so that the build folder
  # still has a list if this call is deleted. The help text marks it as ours.
  set(ours "The plan of cubinet_project")
  get_property(help CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES OR help STREQUAL ours)
    _cubinet_early_architectures(architectures)
    if(architectures)
      set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "${ours}" FORCE)
    endif()
  endif()
endfunction()
