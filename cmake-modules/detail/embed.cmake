include_guard(GLOBAL)

# Makes the static library <name>, which holds <bundle> as `<identifier>_cubinet`.
function(_cubinet_add_embedding_library name identifier bundle)
  if(CMAKE_C_COMPILER_LOADED)
    set(extension c)
  elseif(CMAKE_CXX_COMPILER_LOADED)
    set(extension cpp)
  else()
    _cubinet_fail("embedding needs the language C or CXX; add one to project()")
  endif()
  set(folder "${bundle}.dir")
  set(source "${folder}/${name}.cubinet.${extension}")
  set(header "${folder}/${name}.cubinet.h")

  # As a byproduct the header keeps its time, so new kernels recompile nothing that includes it.
  _cubinet_find_tool(tool)
  add_custom_command(OUTPUT "${source}" BYPRODUCTS "${header}"
    COMMAND "${tool}" embed "${bundle}" --name "${identifier}"
            --source "${source}" --header "${header}"
    DEPENDS "${tool}" "${bundle}"
    COMMENT "Embedding ${name}.cubinet"
    VERBATIM)

  add_library("${name}" STATIC "${source}")
  set_target_properties("${name}" PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories("${name}" INTERFACE "$<BUILD_INTERFACE:${folder}>")
  # Otherwise the bytes are read at link time, when the bundle file may be gone.
  target_compile_options("${name}" PRIVATE -fno-lto)
  # A linker leaves out an archive's member unless something refers to it.
  target_link_options("${name}" INTERFACE "$<HOST_LINK:LINKER:--undefined=${identifier}_cubinet>")
endfunction()
