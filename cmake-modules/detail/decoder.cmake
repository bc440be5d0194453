include_guard(GLOBAL)

# Sets <out> to the decoder's target if the bundle may be compact, and otherwise to nothing.
# Reads the caller's `arg_STORAGE` and `arg_CONFIG`.
function(_cubinet_find_decoder out)
  set(compact FALSE)
  if(DEFINED arg_STORAGE)
    if(NOT arg_STORAGE MATCHES "^(standard|compact)$")
      _cubinet_fail("STORAGE is `${arg_STORAGE}`; give standard or compact")
    endif()
    string(COMPARE EQUAL "${arg_STORAGE}" compact compact)
  elseif(DEFINED arg_CONFIG)
    # The tool may not be built yet, so the key is looked for here. A needless decoder is harmless.
    _cubinet_input_files(config CONFIG)
    get_source_file_property(generated "${config}" GENERATED)
    if(EXISTS "${config}" AND NOT generated)
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${config}")
      file(STRINGS "${config}" lines REGEX "^[^#]*storage[\"' \t]*=[\"' \t]*compact")
      list(LENGTH lines compact)
    elseif(TARGET cubinet::decoder)
      set(compact TRUE)
    endif()
  endif()

  set(${out} "" PARENT_SCOPE)
  if(compact AND NOT TARGET cubinet::decoder)
    _cubinet_fail("compact storage needs cubinet::decoder, and this cubinet was built without it; \
install libzstd with its headers, and build cubinet again")
  elseif(compact)
    set(${out} cubinet::decoder PARENT_SCOPE)
  endif()
endfunction()
