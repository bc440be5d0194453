# Tiny projects that use the installed package.
cubinet_add_test(cmake_test cmake
  SOURCES add_bundle_test.cpp package_test.cpp project.cpp rebuild_test.cpp
  LIBRARIES cubinet_testing)
target_compile_definitions(cmake_test PRIVATE "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\"")
add_dependencies(cmake_test cubinet cubinet-launch cubinet_runtime cubinet_runtime_shared)
