# Generator expressions.
include_guard(GLOBAL)

# For text inside a generator expression.
function(_cubinet_escape out text)
  string(REPLACE ">" "$<ANGLE-R>" text "${text}")
  string(REPLACE "," "$<COMMA>" text "${text}")
  set(${out} "${text}" PARENT_SCOPE)
endfunction()

function(_cubinet_for_cuda out)
  set(options "")
  foreach(option IN LISTS ARGN)
    _cubinet_escape(option "${option}")
    list(APPEND options "$<$<COMPILE_LANGUAGE:CUDA>:${option}>")
  endforeach()
  set(${out} "${options}" PARENT_SCOPE)
endfunction()

# Sets <out> to an expression: whether CMake would have asked for device LTO.
function(_cubinet_lto_condition out target)
  set(property INTERPROCEDURAL_OPTIMIZATION)
  set(for_config "$<TARGET_PROPERTY:${target},${property}_$<UPPER_CASE:$<CONFIG>>>")
  set(wanted "$<IF:$<STREQUAL:${for_config},>,$<TARGET_PROPERTY:${target},${property}>,${for_config}>")
  get_property(separable TARGET "${target}" PROPERTY CUDA_SEPARABLE_COMPILATION)
  set(${out} "$<AND:$<BOOL:${separable}>,$<BOOL:${wanted}>>" PARENT_SCOPE)
endfunction()
