# Runs `cubinet check` on a target once it is linked. Reads the `arg_` variables of cubinet_target.
include_guard(GLOBAL)

function(_cubinet_add_check target)
  foreach(property TYPE BINARY_DIR _CUBINET_FOLDER)
    get_property(${property} TARGET "${target}" PROPERTY ${property})
  endforeach()
  _cubinet_find_tool(tool)
  set(fleet "${_CUBINET_FOLDER}/fleet.toml")
  set(command "${tool}" check --post-link --fleet "${fleet}")
  foreach(keyword ALLOW ACCEPT)
    string(TOLOWER "--${keyword}" option)
    foreach(value IN ITEMS ${arg_${keyword}})
      list(APPEND command "${option}=${value}")
    endforeach()
  endforeach()
  if(TYPE MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    # What LTO code will do shows only in the device link, which is another target's.
    list(APPEND command
      "$<$<BOOL:$<TARGET_PROPERTY:${target},CUDA_SEPARABLE_COMPILATION>>:--allow=unknown>")
  endif()
  set(files "$<TARGET_FILE:${target}>")
  if(TYPE STREQUAL "OBJECT_LIBRARY")
    set(files "$<TARGET_OBJECTS:${target}>")
  endif()

  # CMake allows a step after linking only in the directory of a target that is linked.
  if(BINARY_DIR STREQUAL CMAKE_CURRENT_BINARY_DIR AND NOT TYPE STREQUAL "OBJECT_LIBRARY")
    add_custom_command(TARGET "${target}" POST_BUILD COMMAND ${command} "${files}"
      COMMAND_EXPAND_LISTS VERBATIM)
    return()
  endif()
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}_cubinet_check-$<CONFIG>.stamp")
  add_custom_command(OUTPUT "${stamp}"
    COMMAND ${command} "${files}"
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS "${target}" "${files}" "${fleet}" "${tool}"
    COMMENT "Checking ${target} against its fleet"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target("${target}_cubinet_check" ALL DEPENDS "${stamp}")
  set_property(TARGET "${target}_cubinet_check" PROPERTY EXCLUDE_FROM_ALL
    "$<BOOL:$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},EXCLUDE_FROM_ALL>>>")
endfunction()
