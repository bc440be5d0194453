include_guard(GLOBAL)

# Sets <out> to a COMMAND clause for a custom command of <target> that has a DEPFILE.
#
# CMake's Makefiles add each new depfile to what they remember of the earlier ones, so a deleted
# header would rerun the command in every later build. Without that record they read afresh.
function(_cubinet_forget_old_dependencies out target)
  set(clause "")
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    set(clause COMMAND "${CMAKE_COMMAND}" -E rm -f
      "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/compiler_depend.internal")
  endif()
  set(${out} "${clause}" PARENT_SCOPE)
endfunction()
