# Tests of the source tree itself.
cubinet_add_test(structure_test structure
  SOURCES dev_test.cpp layers.cpp layers_test.cpp
  LIBRARIES cubinet_testing)

# A folder's subfolders share its namespace, and the linker would quietly merge two types of one
# name. Compiled together, their headers make that an error.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/runtime/core/*.h" "${PROJECT_SOURCE_DIR}/tool/*.h")
list(FILTER headers EXCLUDE REGEX "/tool/cli/scanner/") # these need Clang's
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
list(JOIN headers "" includes)
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "@includes@" @ONLY)
add_library(all_headers OBJECT "${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp")
target_link_libraries(all_headers PRIVATE cubinet_util)
