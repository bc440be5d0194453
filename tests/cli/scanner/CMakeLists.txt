add_library(scan_launch_printer STATIC launch_printer.cpp)
target_link_libraries(scan_launch_printer PRIVATE cubinet_simulator)

cubinet_add_test(scan_test cli SOURCES scan_test.cpp LIBRARIES cubinet_testing)
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)
target_compile_definitions(scan_test PRIVATE
  "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\""
  "HOST_COMPILER=\"${CMAKE_CXX_COMPILER}\""
  "CUDA_INCLUDE=\"${cuda_include}\""
  "RUNTIME=\"$<TARGET_FILE:cubinet_runtime>\""
  "PRINTER=\"$<TARGET_FILE:scan_launch_printer>\""
  "SIMULATOR=\"$<TARGET_SONAME_FILE:cubinet_simulator>\"")
add_dependencies(scan_test installed_files scan_launch_printer cubinet_simulator)
