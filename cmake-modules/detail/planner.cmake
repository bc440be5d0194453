# Asks the planner, which is `cubinet configure`. All that is known of architectures is there.
include_guard(GLOBAL)

# Adds a line to the caller's `request`, unless the value is empty.
function(_cubinet_ask key value)
  if(NOT value STREQUAL "")
    string(REPLACE "\n" " " value "${value}")
    set(request "${request}${key}=${value}\n" PARENT_SCOPE)
  endif()
endfunction()

# Plans <target>, with <more> added to its request, and sets in the caller's scope:
#   plan_summary, plan_sources_summary      a line for the user
#   plan_other_pools                        in words, if CUBINET_POOL names none of them
#   plan_architectures                      for CUDA_ARCHITECTURES
#   plan_project_architectures              the same, as any CMake and project can read it
#   plan_check_options                      for the check after linking
#   plan_flags, plan_lto_flags              the same for nvcc, without and with LTO
#   plan_flags_<i>, plan_header_<i>         for each declared source; no flags if it is not built
#   plan_common_flags, plan_link_flags      for every nvcc command; for the device link
function(_cubinet_plan target more)
  foreach(property REQUEST PLANNER FOLDER)
    get_property(${property} TARGET "${target}" PROPERTY _CUBINET_${property})
  endforeach()
  set(request "${REQUEST}${more}")
  _cubinet_ask(name "${target}")
  get_property(in_project TARGET "${target}" PROPERTY _CUBINET_PROJECT SET)
  _cubinet_ask(in_project "${in_project}")
  foreach(output PTX OPTIX CUBIN)
    get_property(is_wanted TARGET "${target}" PROPERTY CUDA_${output}_COMPILATION)
    if(is_wanted)
      _cubinet_ask(output ${output})
    endif()
  endforeach()
  _cubinet_run_planner("${PLANNER}" "${FOLDER}" "${request}")
  if(NOT status MATCHES "^[0-9]+$")
    _cubinet_fail("cannot run `${PLANNER}`: ${status}; \
set CUBINET_EXECUTABLE to a cubinet that runs on this machine")
  elseif(NOT status EQUAL 0)
    _cubinet_fail_with_output("there is no plan:" "${words}")
  endif()

  cmake_language(EVAL CODE "${reply}")
  get_directory_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^plan_")
  # Every target of a fleet gets the same warnings, which are told once.
  get_property(told GLOBAL PROPERTY _CUBINET_REMARKS)
  foreach(index RANGE ${plan_remarks})
    string(MD5 digest "${plan_remark_${index}}")
    if(index GREATER 0 AND NOT digest IN_LIST told)
      message(NOTICE "${plan_remark_${index}}")
      set_property(GLOBAL APPEND PROPERTY _CUBINET_REMARKS ${digest})
    endif()
  endforeach()
  return(PROPAGATE ${names})
endfunction()

# Sets the caller's `status`, `reply` and `words`.
function(_cubinet_run_planner planner folder request)
  file(WRITE "${folder}/request.txt" "${request}")
  execute_process(COMMAND "${planner}" configure "${folder}/request.txt"
    RESULT_VARIABLE status OUTPUT_VARIABLE reply ERROR_VARIABLE words
    ERROR_STRIP_TRAILING_WHITESPACE)
  return(PROPAGATE status reply words)
endfunction()

# CMake reflows the lines of a message, unless they are indented.
function(_cubinet_fail_with_output problem output)
  string(REPLACE "\n" "\n " output " ${output}")
  _cubinet_fail("${problem}\n${output}")
endfunction()

function(_cubinet_find_planner out)
  _cubinet_find_tool(tool)
  if(tool MATCHES "^\\$<TARGET_FILE:")
    _cubinet_build_planner(tool)
  elseif(IS_ABSOLUTE "${tool}" AND EXISTS "${tool}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${tool}")
  endif()
  set(${out} "${tool}" PARENT_SCOPE)
endfunction()

# For a cubinet that this same build has yet to make. Later runs find the planner up to date.
function(_cubinet_build_planner out)
  set(folder "${cubinet_BINARY_DIR}/planner")
  set(${out} "${folder}/cubinet-planner" PARENT_SCOPE)
  get_property(built GLOBAL PROPERTY _CUBINET_PLANNER_BUILT)
  if(built)
    return()
  endif()

  if(NOT EXISTS "${folder}/cubinet-planner")
    message(STATUS "cubinet: building the planner, once for this build tree")
    set(settings "")
    foreach(name CMAKE_MAKE_PROGRAM CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_FLAGS
                 CMAKE_EXE_LINKER_FLAGS CMAKE_PREFIX_PATH fmt_DIR nlohmann_json_DIR tomlplusplus_DIR
                 CUBINET_CSV_INCLUDE CUBINET_CSV_LIBRARY CUBINET_RAPIDJSON_INCLUDE)
      get_directory_property(value DIRECTORY "${cubinet_SOURCE_DIR}" DEFINITION ${name})
      string(APPEND settings "set(${name} [==[${value}]==] CACHE STRING \"\" FORCE)\n")
    endforeach()
    file(WRITE "${folder}/settings.cmake" "${settings}")
    _cubinet_run_planner_build(--fresh -C "${folder}/settings.cmake" -G "${CMAKE_GENERATOR}"
      -S "${cubinet_SOURCE_DIR}/tool/cli/planner" -B "${folder}")
  endif()
  set(jobs "$ENV{CMAKE_BUILD_PARALLEL_LEVEL}")
  if(NOT jobs)
    cmake_host_system_information(RESULT jobs QUERY NUMBER_OF_LOGICAL_CORES)
  endif()
  _cubinet_run_planner_build(--build "${folder}" --parallel ${jobs})
  set_property(GLOBAL PROPERTY _CUBINET_PLANNER_BUILT TRUE)
endfunction()

function(_cubinet_run_planner_build)
  execute_process(COMMAND "${CMAKE_COMMAND}" ${ARGN}
    RESULT_VARIABLE status OUTPUT_VARIABLE words ERROR_VARIABLE words)
  if(NOT status EQUAL 0)
    _cubinet_fail_with_output(
      "the planner did not build; CUBINET_EXECUTABLE can name an installed cubinet" "${words}")
  endif()
endfunction()
