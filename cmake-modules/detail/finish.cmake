# Applies a target's plan, once the whole project has been read.
#
# With one list for all its sources, a target just gets CUDA_ARCHITECTURES. That property cannot
# vary by source, so where some source has a requirement it is switched off, and each source and
# the device link get their flags spelled out. The sources stay in their target either way, with
# all else that the project has set on it.
include_guard(GLOBAL)

include("${CMAKE_CURRENT_LIST_DIR}/expressions.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/graph.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/launcher.cmake")

function(_cubinet_finish target)
  set(caller "cubinet_target(${target})")
  get_property(folder TARGET "${target}" PROPERTY _CUBINET_FOLDER)
  get_property(declared TARGET "${target}" PROPERTY _CUBINET_SOURCES)
  _cubinet_refuse_late_architectures("${target}")
  _cubinet_linked_targets(linked "${target}")
  _cubinet_cuda_sources(sources "${target}" "${linked}")
  _cubinet_warn_of_ignored_architectures("${target}" "${sources}")
  _cubinet_final_request(request "${target}" "${linked}")
  _cubinet_plan("${target}" "${request}")

  _cubinet_for_cuda(options ${plan_common_flags})
  target_compile_options("${target}" PRIVATE ${options})
  _cubinet_add_device_link_options("${target}" ${plan_common_flags})
  if(request MATCHES "(^|\n)(requires|linked)=")
    _cubinet_spell_out_flags("${target}" "${folder}" "${sources}" "${declared}")
  else()
    set_property(TARGET "${target}" PROPERTY CUDA_ARCHITECTURES "${plan_architectures}")
    _cubinet_for_cuda(options "SHELL:-include \"${folder}/target.h\"")
    target_compile_options("${target}" PRIVATE ${options})
  endif()
  _cubinet_use_launcher("${target}")
  _cubinet_expect_machine_code("${target}")

  set_property(TARGET "${target}" PROPERTY _CUBINET_OTHER_POOLS "${plan_other_pools}")
  get_property(told TARGET "${target}" PROPERTY _CUBINET_SUMMARY)
  if(told AND NOT told STREQUAL plan_summary)
    message(STATUS "cubinet: ${target}: in the end, ${plan_summary}")
  endif()
  set_property(TARGET "${target}" PROPERTY _CUBINET_SUMMARY "${plan_summary}")
endfunction()

function(_cubinet_refuse_late_architectures target)
  get_property(was_read TARGET "${target}" PROPERTY _CUBINET_LIST_AT_CALL SET)
  get_property(before TARGET "${target}" PROPERTY _CUBINET_LIST_AT_CALL)
  get_property(now TARGET "${target}" PROPERTY CUDA_ARCHITECTURES)
  if(was_read AND NOT "[${now}]" STREQUAL "${before}")
    _cubinet_fail("CUDA_ARCHITECTURES became `${now}` after this call had planned without it; \
set it before the call, or give the call FLEET, GPUS or ARCHITECTURES")
  endif()
endfunction()

function(_cubinet_final_request out target linked)
  get_property(request TARGET "${target}" PROPERTY _CUBINET_SOURCE_REQUEST)
  foreach(property TYPE BINARY_DIR COMPILE_OPTIONS COMPILE_FLAGS CUDA_ARCHITECTURES _CUBINET_FOLDER
                   _CUBINET_TAKES_FLAGS)
    get_property(${property} TARGET "${target}" PROPERTY ${property})
  endforeach()
  get_directory_property(cuda_flags DIRECTORY "${BINARY_DIR}" DEFINITION CMAKE_CUDA_FLAGS)
  foreach(config IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
    string(TOUPPER "CMAKE_CUDA_FLAGS_${config}" name)
    get_directory_property(more DIRECTORY "${BINARY_DIR}" DEFINITION ${name})
    string(APPEND cuda_flags " ${more}")
  endforeach()
  # These are in the options of a target that does not replace them.
  if(_CUBINET_TAKES_FLAGS)
    get_property(taken DIRECTORY "${BINARY_DIR}" PROPERTY _CUBINET_TAKEN_FLAGS)
    _cubinet_ask(taken "${taken}")
  endif()
  # A library that a target links can give it options.
  foreach(library IN LISTS linked)
    get_property(given TARGET "${library}" PROPERTY INTERFACE_COMPILE_OPTIONS)
    string(APPEND cuda_flags " ${given}")
  endforeach()
  _cubinet_ask(folder "${_CUBINET_FOLDER}")
  _cubinet_ask(type "${TYPE}")
  _cubinet_ask(flags "${cuda_flags} ${COMPILE_OPTIONS} ${COMPILE_FLAGS}")
  _cubinet_ask(replaced "${CUDA_ARCHITECTURES}")

  # This target's device link must have room for what its libraries' sources require.
  foreach(library IN LISTS linked)
    get_property(type TARGET "${library}" PROPERTY TYPE)
    get_property(requirements TARGET "${library}" PROPERTY _CUBINET_REQUIREMENTS)
    if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
      foreach(requirement IN LISTS requirements)
        _cubinet_ask(linked "${requirement}")
      endforeach()
    endif()
  endforeach()
  set(${out} "${request}" PARENT_SCOPE)
endfunction()

# Reads the caller's `plan_` variables.
function(_cubinet_spell_out_flags target folder sources declared)
  set_property(TARGET "${target}" PROPERTY CUDA_ARCHITECTURES OFF)
  _cubinet_lto_condition(lto "${target}")
  _cubinet_add_device_link_options("${target}" ${plan_link_flags})
  target_link_options("${target}" PRIVATE "$<DEVICE_LINK:$<${lto}:-dlto>>")

  set(index 0)
  set(any_unbuilt FALSE)
  foreach(path IN LISTS declared)
    list(REMOVE_ITEM sources "${path}")
    # These are never left as LTO code: the check must be able to read their kernels' names.
    if(plan_flags_${index})
      _cubinet_set_source_flags("${target}" "${path}" "${folder}/${plan_header_${index}}"
        "${plan_flags_${index}}")
      set_property(SOURCE "${path}" TARGET_DIRECTORY "${target}" PROPERTY LANGUAGE CUDA)
    else()
      _cubinet_remove_source("${target}" "${path}")
      set(any_unbuilt TRUE)
    endif()
    math(EXPR index "${index} + 1")
  endforeach()

  set(flags "$<$<NOT:${lto}>:${plan_flags}>;$<${lto}:${plan_lto_flags}>")
  foreach(path IN LISTS sources)
    _cubinet_set_source_flags("${target}" "${path}" "${folder}/target.h" "${flags}")
  endforeach()
  if(any_unbuilt AND NOT sources)
    target_sources("${target}" PRIVATE "${folder}/unbuilt.cu")
    _cubinet_set_source_flags("${target}" "${folder}/unbuilt.cu" "${folder}/unbuilt.h" "${flags}")
  endif()

  # A source that was not found above must not be built for nvcc's default.
  _cubinet_for_cuda(options "SHELL:-include \"${folder}/guard.h\"")
  target_compile_options("${target}" PRIVATE ${options})
endfunction()

# A source's properties are its directory's, and another target there may compile it too.
function(_cubinet_set_source_flags target path header flags)
  _cubinet_escape(header "${header}")
  set(is_ours "$<STREQUAL:$<TARGET_PROPERTY:NAME>,${target}>")
  set_property(SOURCE "${path}" TARGET_DIRECTORY "${target}" APPEND PROPERTY COMPILE_OPTIONS
    "$<${is_ours}:${flags};-DCUBINET_PLANNED;-include;${header}>")
endfunction()

function(_cubinet_remove_source target unwanted)
  get_property(entries TARGET "${target}" PROPERTY SOURCES)
  set(kept "")
  foreach(entry IN LISTS entries)
    _cubinet_source_path(path "${target}" "${entry}")
    if(NOT path STREQUAL unwanted)
      list(APPEND kept "${entry}")
    endif()
  endforeach()
  set_property(TARGET "${target}" PROPERTY SOURCES "${kept}")
endfunction()

function(_cubinet_warn_of_ignored_architectures target sources)
  foreach(path IN LISTS sources)
    get_source_file_property(list "${path}" TARGET_DIRECTORY "${target}" CUDA_ARCHITECTURES)
    if(list)
      message(WARNING "${caller}: CMake ignores CUDA_ARCHITECTURES on a source, as on ${path}; \
use cubinet_sources(${target} SOURCES <file> REQUIRES <architecture>)")
    endif()
  endforeach()
endfunction()

function(_cubinet_add_device_link_options target)
  foreach(option IN LISTS ARGN)
    _cubinet_escape(option "${option}")
    target_link_options("${target}" PRIVATE "$<DEVICE_LINK:${option}>")
  endforeach()
endfunction()
