# Puts cubinet-launch before a target's nvcc, unless the project has a launcher of its own.
include_guard(GLOBAL)

function(_cubinet_use_launcher target)
  # RULE_LAUNCH_COMPILE is inherited from the directory and the global scope.
  foreach(property _CUBINET_LAUNCHER _CUBINET_REPLACES_LAUNCHER CUDA_COMPILER_LAUNCHER
                   RULE_LAUNCH_COMPILE)
    get_property(${property} TARGET "${target}" PROPERTY ${property})
  endforeach()
  set(other ${RULE_LAUNCH_COMPILE} ${CUDA_COMPILER_LAUNCHER})
  if(NOT _CUBINET_LAUNCHER OR other MATCHES "cubinet-launch")
    return()
  elseif(other AND NOT _CUBINET_REPLACES_LAUNCHER AND NOT CUBINET_REPLACE_LAUNCHER)
    list(JOIN other " " other)
    set_property(GLOBAL APPEND PROPERTY _CUBINET_DISPLACED "${target}")
    set_property(GLOBAL PROPERTY _CUBINET_OTHER_LAUNCHER "${other}")
    return()
  endif()

  if(RULE_LAUNCH_COMPILE)
    _cubinet_keep_rule_for_host_code("${target}" "${RULE_LAUNCH_COMPILE}")
  endif()
  set_property(TARGET "${target}" PROPERTY CUDA_COMPILER_LAUNCHER "${_CUBINET_LAUNCHER}")
  if(_CUBINET_LAUNCHER MATCHES "^\\$<TARGET_FILE:")
    add_dependencies("${target}" cubinet::launch)
  endif()
endfunction()

function(_cubinet_keep_rule_for_host_code target rule)
  set_property(TARGET "${target}" PROPERTY RULE_LAUNCH_COMPILE "")
  separate_arguments(words UNIX_COMMAND "${rule}")
  foreach(language C CXX)
    get_property(own TARGET "${target}" PROPERTY ${language}_COMPILER_LAUNCHER)
    set_property(TARGET "${target}" PROPERTY ${language}_COMPILER_LAUNCHER ${words} ${own})
  endforeach()
endfunction()

function(_cubinet_warn_of_other_launcher)
  set(CUBINET_REPLACE_LAUNCHER OFF CACHE BOOL "Use cubinet-launch in place of another launcher")
  get_property(targets GLOBAL PROPERTY _CUBINET_DISPLACED)
  get_property(other GLOBAL PROPERTY _CUBINET_OTHER_LAUNCHER)
  if(targets)
    _cubinet_name_targets(names ${targets})
    message(WARNING "cubinet: the launcher `${other}` displaces cubinet-launch for ${names}, so \
cubinet's cache and modes are not used; replace it for CUDA sources with \
-DCUBINET_REPLACE_LAUNCHER=ON or REPLACE_LAUNCHER, or keep it with NO_LAUNCHER")
  endif()
endfunction()
