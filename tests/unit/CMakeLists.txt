# Tests of one component each, in process.
add_subdirectory(bundle)
add_subdirectory(compile)
add_subdirectory(core)
add_subdirectory(fleet)
add_subdirectory(plan)
add_subdirectory(support)
add_subdirectory(prune)

# The components share a namespace, and the linker would quietly merge two types of one name.
# Compiled together, their headers make that an error.
file(GLOB headers CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/runtime/core/*.h" "${PROJECT_SOURCE_DIR}/tool/*/*.h")
list(FILTER headers EXCLUDE REGEX "/tool/scan/")
list(TRANSFORM headers REPLACE ".+" "#include \"\\0\"\n")
list(JOIN headers "" includes)
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "@includes@" @ONLY)
add_library(all_headers OBJECT "${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp")
target_link_libraries(all_headers PRIVATE cubinet_support)
