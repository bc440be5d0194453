# Runs `cubinet check` on a target once it is linked.
#
# A step can be made only in the target's directory, while its command depends on the final plan.
# So the step runs whatever the property _CUBINET_CHECK holds in the end.
include_guard(GLOBAL)

function(_cubinet_check_command out target)
  set(${out} "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},_CUBINET_CHECK>>"
    PARENT_SCOPE)
endfunction()

# Does nothing where CMake allows no step after linking.
function(_cubinet_reserve_check_step target)
  foreach(property TYPE BINARY_DIR _CUBINET_HAS_CHECK_STEP)
    get_property(${property} TARGET "${target}" PROPERTY ${property})
  endforeach()
  if(BINARY_DIR STREQUAL CMAKE_CURRENT_BINARY_DIR AND NOT TYPE STREQUAL "OBJECT_LIBRARY"
     AND NOT _CUBINET_HAS_CHECK_STEP AND NOT TARGET "${target}_cubinet_check")
    _cubinet_check_command(command "${target}")
    add_custom_command(TARGET "${target}" POST_BUILD COMMAND "${command}"
      COMMAND_EXPAND_LISTS VERBATIM)
    set_property(TARGET "${target}" PROPERTY _CUBINET_HAS_CHECK_STEP TRUE)
  endif()
endfunction()

# Reads the `arg_` variables of cubinet_target.
function(_cubinet_add_check target)
  _cubinet_reserve_check_step("${target}")
  foreach(property TYPE BINARY_DIR _CUBINET_FOLDER _CUBINET_HAS_CHECK_STEP)
    get_property(${property} TARGET "${target}" PROPERTY ${property})
  endforeach()
  _cubinet_find_tool(tool)
  set(fleet "${_CUBINET_FOLDER}/fleet.toml")
  set(command "${tool}" check --post-link --fleet "${fleet}")
  foreach(keyword ALLOW DENY ACCEPT BASELINE)
    string(TOLOWER "--${keyword}" option)
    foreach(value IN ITEMS ${arg_${keyword}})
      list(APPEND command "${option}=${value}")
    endforeach()
  endforeach()
  if(TYPE MATCHES "^(STATIC|OBJECT)_LIBRARY$" AND NOT arg_DENY MATCHES "unknown")
    # What LTO code will do shows only in the device link, which is another target's.
    list(APPEND command
      "$<$<BOOL:$<TARGET_PROPERTY:${target},CUDA_SEPARABLE_COMPILATION>>:--allow=unknown>")
  endif()
  set(files "$<TARGET_FILE:${target}>")
  if(TYPE STREQUAL "OBJECT_LIBRARY")
    set(files "$<TARGET_OBJECTS:${target}>")
  endif()
  set_property(TARGET "${target}" PROPERTY _CUBINET_CHECK ${command} "${files}")
  if(_CUBINET_HAS_CHECK_STEP)
    set_property(TARGET "${target}" APPEND PROPERTY LINK_DEPENDS ${arg_BASELINE})
    # CMake does not look for a command's dependencies inside a property.
    if(tool MATCHES "^\\$<TARGET_FILE:")
      add_dependencies("${target}" cubinet::cubinet)
    endif()
    return()
  endif()

  _cubinet_check_command(command "${target}")
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}_cubinet_check-$<CONFIG>.stamp")
  add_custom_command(OUTPUT "${stamp}"
    COMMAND "${command}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS "${target}" "${files}" "${fleet}" "${tool}" ${arg_BASELINE}
    COMMENT "Checking ${target} against its fleet"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target("${target}_cubinet_check" ALL DEPENDS "${stamp}")
  # The check must not be what gets the target built.
  _cubinet_is_outside_all(excluded "${BINARY_DIR}")
  set(own "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},EXCLUDE_FROM_ALL>>")
  set_property(TARGET "${target}_cubinet_check" PROPERTY EXCLUDE_FROM_ALL
    "$<OR:${excluded},$<BOOL:${own}>>")
endfunction()

function(_cubinet_is_outside_all out directory)
  set(${out} 0 PARENT_SCOPE)
  _cubinet_directories_from(chain "${directory}")
  foreach(directory IN LISTS chain)
    get_property(excluded DIRECTORY "${directory}" PROPERTY EXCLUDE_FROM_ALL)
    if(excluded)
      set(${out} 1 PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Reads the caller's `plan_` variables.
function(_cubinet_expect_machine_code target)
  get_property(command TARGET "${target}" PROPERTY _CUBINET_CHECK)
  if(command AND NOT command MATCHES ";--allow=[^;]*jit")
    set_property(TARGET "${target}" APPEND PROPERTY _CUBINET_CHECK ${plan_check_options})
  endif()
endfunction()
