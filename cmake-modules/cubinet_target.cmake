include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

include("${CMAKE_CURRENT_LIST_DIR}/detail/adopt.cmake")

#[=======================================================================[.rst:
cubinet_target
--------------

Build an existing CUDA target for a fleet, through the cache, and check it.

.. code-block:: cmake

  cubinet_target(<target>
    [FLEET <file> | GPUS <gpu>... | ARCHITECTURES <architecture>...]
    [COVER exact|minimal] [PTX fallback|none] [ALLOW_JIT]
    [ALLOW <verdict>...] [DENY <verdict>...] [ACCEPT <kernel>...]
    [BASELINE <file>] [NO_CHECK] [NO_LAUNCHER | REPLACE_LAUNCHER])

``<target>``
  An executable, or a static, shared, module or object library, from any
  directory of this project. The object libraries in it are adopted too.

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

``DENY <verdict>...``, ``BASELINE <file>``
  As the options of ``cubinet check``.

``NO_LAUNCHER``, ``REPLACE_LAUNCHER``
  Do not use ``cubinet-launch``, or use it even if the project sets another
  launcher. With neither, the project's wins, and there is a warning.

Plans at once, prints one line, and stops the configure step if some pool cannot
be served. When the top-level directory ends, it overwrites the target's
``CUDA_ARCHITECTURES`` and adds to its options. Takes ``-gencode`` flags out of
``CMAKE_CUDA_FLAGS`` for this target. Needs no GPU.
#]=======================================================================]
function(cubinet_target target)
  set(caller "cubinet_target(${target})")
  cmake_parse_arguments(PARSE_ARGV 1 arg "${_CUBINET_FLAG_KEYWORDS}" "${_CUBINET_VALUE_KEYWORDS}"
    "${_CUBINET_LIST_KEYWORDS}")
  _cubinet_resolve_target(target)
  _cubinet_check_adoption_arguments("${ARGN}")
  _cubinet_is_adopted(is_adopted "${target}")
  if(is_adopted)
    _cubinet_fail("it has been called for this target already")
  endif()

  _cubinet_adopt("${target}")
  _cubinet_plan("${target}" "")
  message(STATUS "cubinet: ${target}: ${plan_summary}")
  set_property(TARGET "${target}" PROPERTY _CUBINET_SUMMARY "${plan_summary}")
  set_property(GLOBAL APPEND PROPERTY _CUBINET_NAMED "${target}")
endfunction()
