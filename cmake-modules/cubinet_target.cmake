include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

include("${CMAKE_CURRENT_LIST_DIR}/detail/arguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/check.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/finish.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/fleet.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/planner.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/tool.cmake")

#[=======================================================================[.rst:
cubinet_target
--------------

Build an existing CUDA target for a fleet, through the cache, and check it.

.. code-block:: cmake

  cubinet_target(<target>
    [FLEET <file> | GPUS <gpu>... | ARCHITECTURES <architecture>...]
    [COVER exact|minimal] [PTX fallback|none] [ALLOW_JIT]
    [ALLOW <verdict>...] [ACCEPT <kernel>...] [NO_CHECK] [NO_LAUNCHER])

``<target>``
  An executable, or a static, shared, module or object library, from any
  directory of this project.

``FLEET <file>``, ``GPUS <gpu>...``, ``ARCHITECTURES <architecture>...``
  What to build for. The file is relative to the current source directory;
  editing it makes the next build configure again. With none of the three, the
  first of: the target's ``CUDA_ARCHITECTURES``, if someone chose it;
  ``TORCH_CUDA_ARCH_LIST``, as a variable or in the environment; nvcc's default.
  The cache variable ``CUBINET_POOL`` narrows any of them that has that pool.

``COVER``, ``PTX``, ``ALLOW_JIT``
  As the options of ``cubinet plan``.

``ALLOW <verdict>...``, ``ACCEPT <kernel>...``, ``NO_CHECK``
  Relax the check after linking: pass findings with these verdicts, pass those
  about these kernels (globs), or do not check.

``NO_LAUNCHER``
  Do not use ``cubinet-launch``. A launcher that the project sets wins anyway.

Plans at once, prints one line, and stops the configure step if some pool cannot
be served. When the top-level directory ends, it overwrites the target's
``CUDA_ARCHITECTURES`` and adds to its options. Sets no variable. Needs no GPU.
#]=======================================================================]
function(cubinet_target target)
  set(caller "cubinet_target(${target})")
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "ALLOW_JIT;NO_CHECK;NO_LAUNCHER" "FLEET;COVER;PTX" "GPUS;ARCHITECTURES;ALLOW;ACCEPT")
  _cubinet_resolve_target(target)
  _cubinet_check_parsed_arguments("${ARGN}" FLEET GPUS ARCHITECTURES COVER PTX ALLOW ACCEPT)
  get_property(adopted TARGET "${target}" PROPERTY _CUBINET_REQUEST SET)
  if(adopted)
    _cubinet_fail("it has been called for this target already")
  endif()

  set(request "")
  _cubinet_target_nvcc(nvcc "${target}")
  _cubinet_ask(name "${target}")
  _cubinet_ask(nvcc "${nvcc}")
  _cubinet_ask_for_fleet("${target}")
  _cubinet_ask(cover "${arg_COVER}")
  _cubinet_ask(ptx "${arg_PTX}")
  _cubinet_ask(allow_jit "${arg_ALLOW_JIT}")

  _cubinet_find_planner(planner)
  get_property(folder TARGET "${target}" PROPERTY BINARY_DIR)
  set_target_properties("${target}" PROPERTIES
    _CUBINET_REQUEST "${request}"
    _CUBINET_PLANNER "${planner}"
    _CUBINET_FOLDER "${folder}/${target}.cubinet.dir")
  _cubinet_plan("${target}" "")
  message(STATUS "cubinet: ${target}: ${plan_summary}")

  if(NOT arg_NO_LAUNCHER)
    _cubinet_find_launcher(launcher)
    set_property(TARGET "${target}" PROPERTY _CUBINET_LAUNCHER "${launcher}")
  endif()
  if(NOT arg_NO_CHECK)
    _cubinet_add_check("${target}")
  endif()
  # Sources, options and libraries may yet be added, from any directory.
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY \"\${CMAKE_SOURCE_DIR}\" CALL _cubinet_finish [[${target}]])")
endfunction()
