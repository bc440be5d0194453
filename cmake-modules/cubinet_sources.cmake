include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

include("${CMAKE_CURRENT_LIST_DIR}/detail/adopt.cmake")

#[=======================================================================[.rst:
cubinet_sources
---------------

Add CUDA sources that only some GPUs can run to an adopted target.

.. code-block:: cmake

  cubinet_sources(<target> SOURCES <file>... REQUIRES <architecture>
                  [DEFINE <macro>])

``SOURCES <file>...``
  Relative to the current source directory. The target may list them already.

``REQUIRES <architecture>``
  ``sm_80`` for 8.0 and later, ``sm_90a`` for 9.0 alone, ``sm_100f`` for a
  family. The files are compiled only for the pools that meet it, and not at all
  if none does. The other pools are recorded as left out on purpose.

``DEFINE <macro>``
  A public definition of the target: 1 if the files are built, and 0 if not.
  Without it each file gets its own, such as ``SOLVER_HAS_HOPPER_CU``.

Prints one line, and sets no variable.
#]=======================================================================]
function(cubinet_sources target)
  set(caller "cubinet_sources(${target})")
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "REQUIRES;DEFINE" "SOURCES")
  _cubinet_resolve_target(target)
  _cubinet_check_parsed_arguments("${ARGN}" SOURCES REQUIRES DEFINE)
  _cubinet_adopt_for_project("${target}")
  _cubinet_is_adopted(adopted "${target}")
  if(NOT adopted)
    _cubinet_fail("call cubinet_target(${target}) first")
  elseif(NOT DEFINED arg_SOURCES OR NOT DEFINED arg_REQUIRES)
    _cubinet_fail("give both SOURCES and REQUIRES")
  elseif(DEFINED arg_DEFINE AND NOT arg_DEFINE MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    _cubinet_fail("DEFINE takes the name of a macro, not `${arg_DEFINE}`")
  endif()

  set(request "")
  set(macros ${arg_DEFINE})
  _cubinet_ask(requires "${arg_REQUIRES}")
  _cubinet_input_files(paths SOURCES)
  foreach(path IN LISTS paths)
    _cubinet_declare_source(name "${target}" "${path}")
    _cubinet_ask(source "${name}")
    if(NOT DEFINED arg_DEFINE)
      _cubinet_name_macro(macro "${target}" "${name}")
      list(APPEND macros "${macro}")
    endif()
  endforeach()
  set_property(TARGET "${target}" APPEND_STRING PROPERTY _CUBINET_SOURCE_REQUEST "${request}")
  set_property(TARGET "${target}" APPEND PROPERTY _CUBINET_REQUIREMENTS "${arg_REQUIRES}")

  _cubinet_plan("${target}" "${request}")
  message(STATUS "cubinet: ${target}: ${plan_sources_summary}")
  if(plan_flags_0)
    target_sources("${target}" PRIVATE ${paths})
    list(TRANSFORM macros APPEND =1)
  else()
    list(TRANSFORM macros APPEND =0)
  endif()
  target_compile_definitions("${target}" PUBLIC ${macros})
endfunction()

# Sets <out> to the name that the program will know the file by, which is the same in any checkout.
function(_cubinet_declare_source out target path)
  cmake_path(NORMAL_PATH path)
  get_property(declared TARGET "${target}" PROPERTY _CUBINET_SOURCES)
  if(path IN_LIST declared)
    _cubinet_fail("${path} has a requirement already")
  endif()
  set_property(TARGET "${target}" APPEND PROPERTY _CUBINET_SOURCES "${path}")

  get_property(base TARGET "${target}" PROPERTY BINARY_DIR)
  get_property(source_dir TARGET "${target}" PROPERTY SOURCE_DIR)
  cmake_path(IS_PREFIX base "${path}" generated)
  if(NOT generated)
    set(base "${source_dir}")
  endif()
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY "${base}")
  set(${out} "${path}" PARENT_SCOPE)
endfunction()

function(_cubinet_name_macro out target name)
  cmake_path(GET name FILENAME file)
  string(MAKE_C_IDENTIFIER "${target}_HAS_${file}" macro)
  string(TOUPPER "${macro}" macro)
  get_property(taken TARGET "${target}" PROPERTY _CUBINET_MACROS)
  if(macro IN_LIST taken)
    _cubinet_fail("two files would have the macro ${macro}; name another with DEFINE")
  endif()
  set_property(TARGET "${target}" APPEND PROPERTY _CUBINET_MACROS "${macro}")
  set(${out} "${macro}" PARENT_SCOPE)
endfunction()
