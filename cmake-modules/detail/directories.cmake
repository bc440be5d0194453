# What can be done only from inside a directory, as it ends: changing its variables, and giving
# its targets a step after linking.
include_guard(GLOBAL)

set(_CUBINET_TARGET_FLAG
  "(^| )(-gencode|--generate-code|-arch|--gpu-architecture|-code|--gpu-code)[ =]+[^ ]+"
  CACHE INTERNAL "")

# The current one and those above it.
function(_cubinet_visit_open_directories)
  _cubinet_visit("${CMAKE_CURRENT_BINARY_DIR}")
  _cubinet_directories_from(chain "${CMAKE_CURRENT_BINARY_DIR}")
  foreach(directory IN LISTS chain)
    # A parent is known only by its source, which may lead to an earlier use that has ended.
    cmake_path(IS_PREFIX directory "${CMAKE_CURRENT_BINARY_DIR}" is_open)
    if(is_open)
      _cubinet_visit("${directory}")
    endif()
  endforeach()
endfunction()

# CMake has no hook for a new directory or target, but it reads this variable for each target.
function(_cubinet_visit_later_directories)
  variable_watch(CMAKE_CUDA_SEPARABLE_COMPILATION _cubinet_on_new_target)
endfunction()

function(_cubinet_on_new_target)
  # CMake makes targets of its own while it generates, when no directory is open.
  get_property(is_over GLOBAL PROPERTY _CUBINET_FINISHED)
  if(NOT is_over)
    _cubinet_visit("${CMAKE_CURRENT_BINARY_DIR}")
  endif()
endfunction()

function(_cubinet_visit directory)
  get_property(is_visited DIRECTORY "${directory}" PROPERTY _CUBINET_VISITED SET)
  if(NOT is_visited)
    set_property(DIRECTORY "${directory}" PROPERTY _CUBINET_VISITED TRUE)
    set_property(GLOBAL APPEND PROPERTY _CUBINET_DIRECTORIES "${directory}")
    cmake_language(DEFER DIRECTORY "${directory}" CALL _cubinet_end_directory)
  endif()
endfunction()

# find_package(Torch) puts its own targets in CMAKE_CUDA_FLAGS, where they would add to the plan.
# They are taken out here, and given back later to each target that does not replace them.
function(_cubinet_end_directory)
  _cubinet_target_flags(flags "${CMAKE_CURRENT_BINARY_DIR}")
  if(NOT flags STREQUAL "")
    set_property(DIRECTORY PROPERTY _CUBINET_TAKEN_FLAGS "${flags}")
    string(REGEX REPLACE "${_CUBINET_TARGET_FLAG}" "" rest "${CMAKE_CUDA_FLAGS}")
    set(CMAKE_CUDA_FLAGS "${rest}" PARENT_SCOPE)
  endif()

  get_property(projects GLOBAL PROPERTY _CUBINET_PROJECTS)
  get_property(targets DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
  if(projects)
    foreach(target IN LISTS targets)
      _cubinet_has_cuda_sources(has_cuda "${target}")
      if(has_cuda)
        _cubinet_reserve_check_step("${target}")
      endif()
    endforeach()
  endif()
endfunction()

# Sets <out> to the options in the directory's CMAKE_CUDA_FLAGS that choose targets, as one line.
function(_cubinet_target_flags out directory)
  get_property(flags DIRECTORY "${directory}" PROPERTY _CUBINET_TAKEN_FLAGS)
  if("${flags}" STREQUAL "")
    get_directory_property(all DIRECTORY "${directory}" DEFINITION CMAKE_CUDA_FLAGS)
    string(REGEX MATCHALL "${_CUBINET_TARGET_FLAG}" flags "${all}")
    list(JOIN flags "" flags)
  endif()
  string(STRIP "${flags}" flags)
  set(${out} "${flags}" PARENT_SCOPE)
endfunction()

function(_cubinet_give_back_flags target)
  foreach(property TYPE BINARY_DIR _CUBINET_TAKES_FLAGS)
    get_property(${property} TARGET "${target}" PROPERTY ${property})
  endforeach()
  get_property(flags DIRECTORY "${BINARY_DIR}" PROPERTY _CUBINET_TAKEN_FLAGS)
  if("${flags}" STREQUAL "" OR _CUBINET_TAKES_FLAGS OR TYPE MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
    return()
  endif()
  _cubinet_for_cuda(options "SHELL:${flags}")
  target_compile_options("${target}" BEFORE PRIVATE ${options})
  _cubinet_add_device_link_options("${target}" "SHELL:${flags}")
endfunction()
