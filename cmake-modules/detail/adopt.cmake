# Adopts one target, for cubinet_target or cubinet_project. Reads their `arg_` variables.
include_guard(GLOBAL)

include("${CMAKE_CURRENT_LIST_DIR}/arguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/check.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/directories.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/fleet.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/planner.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/project.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/tool.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/whole_project.cmake")

# In the cache, since the functions may be called from any directory.
set(_CUBINET_FLAG_KEYWORDS ALLOW_JIT NO_CHECK NO_LAUNCHER REPLACE_LAUNCHER CACHE INTERNAL "")
set(_CUBINET_VALUE_KEYWORDS FLEET COVER PTX BASELINE CACHE INTERNAL "")
set(_CUBINET_LIST_KEYWORDS GPUS ARCHITECTURES ALLOW DENY ACCEPT CACHE INTERNAL "")

# Also makes the files' paths absolute.
function(_cubinet_check_adoption_arguments given)
  _cubinet_check_parsed_arguments("${given}"
    ${_CUBINET_VALUE_KEYWORDS} ${_CUBINET_LIST_KEYWORDS} EXCLUDE)
  if(DEFINED arg_FLEET OR DEFINED arg_GPUS OR DEFINED arg_ARCHITECTURES)
    _cubinet_require_one_of(FLEET GPUS ARCHITECTURES)
  endif()
  if(arg_NO_LAUNCHER AND arg_REPLACE_LAUNCHER)
    _cubinet_fail("NO_LAUNCHER and REPLACE_LAUNCHER cannot go together; give one")
  endif()
  foreach(keyword FLEET BASELINE)
    if(DEFINED arg_${keyword})
      _cubinet_input_files(path ${keyword})
      set(arg_${keyword} "${path}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

function(_cubinet_is_adopted out target)
  get_property(adopted TARGET "${target}" PROPERTY _CUBINET_REQUEST SET)
  set(${out} "${adopted}" PARENT_SCOPE)
endfunction()

function(_cubinet_adopt target)
  set(request "")
  _cubinet_target_nvcc(nvcc "${target}")
  _cubinet_ask(nvcc "${nvcc}")
  _cubinet_ask_for_fleet("${target}")

  set(launcher "")
  if(NOT arg_NO_LAUNCHER)
    _cubinet_find_launcher(launcher)
  endif()
  _cubinet_find_planner(planner)
  set_target_properties("${target}" PROPERTIES
    _CUBINET_REQUEST "${request}"
    _CUBINET_PLANNER "${planner}"
    _CUBINET_LAUNCHER "${launcher}"
    _CUBINET_REPLACES_LAUNCHER "${arg_REPLACE_LAUNCHER}")
  _cubinet_enlist("${target}")
  if(NOT arg_NO_CHECK)
    _cubinet_add_check("${target}")
  endif()
endfunction()

# For an object library of <parent>, whose check will see its code.
function(_cubinet_adopt_like target parent)
  foreach(name REQUEST PLANNER LAUNCHER REPLACES_LAUNCHER TAKES_FLAGS)
    get_property(value TARGET "${parent}" PROPERTY _CUBINET_${name})
    set_property(TARGET "${target}" PROPERTY _CUBINET_${name} "${value}")
  endforeach()
  _cubinet_enlist("${target}")
endfunction()

function(_cubinet_enlist target)
  get_property(directory TARGET "${target}" PROPERTY BINARY_DIR)
  set_property(TARGET "${target}" PROPERTY _CUBINET_FOLDER "${directory}/${target}.cubinet.dir")
  set_property(GLOBAL APPEND PROPERTY _CUBINET_ADOPTED "${target}")
  _cubinet_visit_open_directories()
  _cubinet_schedule_finish()
endfunction()
