# cubinet_compile_in_batches(<target> <library>...), where the target links those libraries.
#
# Compiles a target's sources several at a time, because much of a file's time
# goes to headers and templates that its neighbours use too. File-local names must therefore
# differ within a target.
function(cubinet_compile_in_batches target)
  if(NOT CUBINET_BATCH_SOURCES)
    return()
  endif()
  # An edit recompiles a whole batch, so they are of equal size, and at most 12.
  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources count)
  math(EXPR batches "(${count} + 11) / 12")
  math(EXPR size "(${count} + ${batches} - 1) / ${batches}")
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${size} EXPORT_COMPILE_COMMANDS OFF)
  if(NOT CMAKE_EXPORT_COMPILE_COMMANDS)
    return()
  endif()

  # A twin that is never built gives editors and clang-tidy a command for each file alone.
  add_library(${target}_files OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${target}_files PRIVATE ${ARGN})
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${target}_files PROPERTY ${property}
      "$<TARGET_PROPERTY:${target},${property}>")
  endforeach()
endfunction()
