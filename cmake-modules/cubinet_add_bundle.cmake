include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

include("${CMAKE_CURRENT_LIST_DIR}/detail/arguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/decoder.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/depfile.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/embed.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/tool.cmake")

#[=======================================================================[.rst:
cubinet_add_bundle
------------------

Build kernels into a bundle, and make a library that embeds it.

.. code-block:: cmake

  cubinet_add_bundle(<name> CONFIG <file> [<option>...])

  cubinet_add_bundle(<name>
    {FLEET <file> | GPUS <gpu>... | ARCHITECTURES <architecture>...}
    SOURCES <file>... [FLAGS <flag>...] [<option>...])

``CONFIG <file>``
  A ``cubinet.toml``, which gives the fleet, the sources and the flags.

``FLEET <file>``, ``GPUS <gpu>...``, ``ARCHITECTURES <architecture>...``
  What to build for: a fleet file, names such as ``H100@550``, or a list in
  the spelling of CMake, PyTorch or nvcc.

``SOURCES <file>...``
  One module each. They may be generated. A cubin, PTX or fatbin such as
  ``k.sm_90a.cubin`` is a variant of the module ``k``.

``DEPENDS <file or target>...``
  What must be made first, such as generated files that ``CONFIG`` names.

``FLAGS <flag>...``
  For nvcc. Generator expressions are allowed.

``NVCC <path>``
  The compiler. It wins over ``CMAKE_CUDA_COMPILER``, which wins over the
  toolkit of ``find_package(CUDAToolkit)``. With none of them, cubinet
  searches when it runs. ``CMAKE_CUDA_HOST_COMPILER`` is used if set.

``STORAGE standard|compact``
  Wins over the ``storage`` of a ``cubinet.toml``. A compact bundle brings
  ``cubinet::decoder``, which needs libzstd.

``COVER exact|minimal``, ``PTX fallback|none``, ``ALLOW_JIT``
  As the options of ``cubinet plan``. They win over a ``cubinet.toml``.

``LOWER_PTX``
  Give PTX the oldest version that assembles, for older drivers.

``SHARED_RUNTIME``
  Bring ``cubinet::runtime_shared`` in place of ``cubinet::runtime``.

``NO_SCAN``
  Do not run the scanner, which checks the sources and writes the typed
  header ``<name>.cubinet.hpp``.

Relative paths, in flags too, start at the current source directory.

Makes the static library ``<name>``, and sets no variable. Linking it embeds
the bundle, and brings the runtime and the header ``<name>.cubinet.h``, which
declares ``<name>_cubinet``. Its property ``CUBINET_BUNDLE`` is the path of the
bundle file. Needs the language C or CXX, but neither CUDA nor a GPU.
#]=======================================================================]
function(cubinet_add_bundle name)
  set(caller "cubinet_add_bundle(${name})")
  cmake_parse_arguments(PARSE_ARGV 1 arg
    "ALLOW_JIT;LOWER_PTX;SHARED_RUNTIME;NO_SCAN" "CONFIG;COVER;FLEET;NVCC;PTX;STORAGE"
    "GPUS;ARCHITECTURES;SOURCES;FLAGS;DEPENDS")
  if(name MATCHES "^(CONFIG|FLEET|GPUS|ARCHITECTURES|SOURCES)$")
    _cubinet_fail("the target's name must come first")
  endif()
  _cubinet_check_parsed_arguments("${ARGN}"
    CONFIG FLEET GPUS ARCHITECTURES SOURCES COVER DEPENDS NVCC PTX STORAGE)
  _cubinet_require_one_of(CONFIG FLEET GPUS ARCHITECTURES)
  string(MAKE_C_IDENTIFIER "${name}" identifier)

  if(DEFINED arg_CONFIG)
    if(DEFINED arg_SOURCES OR DEFINED arg_FLAGS)
      _cubinet_fail("SOURCES and FLAGS cannot go with CONFIG; put them in ${arg_CONFIG}")
    endif()
    _cubinet_input_files(inputs CONFIG)
    set(options ${inputs})
  elseif(DEFINED arg_SOURCES)
    _cubinet_input_files(sources SOURCES)
    _cubinet_fleet_options(fleet_options fleet_file)
    set(inputs ${sources} ${fleet_file})
    set(options ${sources} ${fleet_options} --name "${identifier}")
  else()
    _cubinet_fail("SOURCES is missing")
  endif()
  foreach(keyword COVER PTX STORAGE)
    string(TOLOWER "--${keyword}" option)
    if(DEFINED arg_${keyword})
      list(APPEND options ${option} "${arg_${keyword}}")
    endif()
  endforeach()
  if(arg_ALLOW_JIT)
    list(APPEND options --allow-jit)
  endif()
  if(arg_LOWER_PTX)
    list(APPEND options --lower-ptx)
  endif()
  _cubinet_find_decoder(decoder)
  _cubinet_compiler_options(compiler_options)
  _cubinet_find_tool(tool)
  _cubinet_forget_old_dependencies(forget_command "${name}")

  set(bundle "${CMAKE_CURRENT_BINARY_DIR}/${name}.cubinet")
  set(depfile "${bundle}.dir/bundle.d")
  set(header "${bundle}.dir/${name}.cubinet.hpp")
  if(arg_NO_SCAN)
    file(REMOVE "${header}") # an earlier one would go stale
    set(header "")
  else()
    list(APPEND options --header "${header}" --header-name "${identifier}")
  endif()
  add_custom_command(OUTPUT "${bundle}" BYPRODUCTS ${header}
    COMMAND "${tool}" build ${options} ${compiler_options} --quiet
            --depfile "${depfile}" -o "${bundle}" -- ${arg_FLAGS}
    ${forget_command}
    DEPENDS "${tool}" ${inputs} ${arg_DEPENDS}
    DEPFILE "${depfile}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Building CUDA bundle ${name}.cubinet"
    COMMAND_EXPAND_LISTS VERBATIM)

  _cubinet_add_embedding_library("${name}" "${identifier}" "${bundle}")
  if(arg_SHARED_RUNTIME)
    target_link_libraries("${name}" PUBLIC ${decoder} cubinet::runtime_shared)
  else()
    target_link_libraries("${name}" PUBLIC ${decoder} cubinet::runtime)
  endif()
  set_property(TARGET "${name}" PROPERTY CUBINET_BUNDLE "${bundle}")
endfunction()
