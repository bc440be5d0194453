# An object library, so that the static and the shared runtime are each one file.
add_library(cubinet_core_objects OBJECT
  alternatives.cpp
  bundle.cpp checksum.cpp compat.cpp declaration.cpp driver.cpp expansion.cpp gpu.cpp
  json_reader.cpp manifest.cpp selection.cpp tables.cpp target.cpp verdict.cpp)
target_include_directories(cubinet_core_objects PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/..")
target_compile_options(cubinet_core_objects PRIVATE -Os -ffunction-sections -fdata-sections)
set_target_properties(cubinet_core_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
cubinet_compile_in_batches(cubinet_core_objects)
# An object of its own, which tests/cli/newer replaces.
set_source_files_properties(tables.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(cubinet_core STATIC)
target_link_libraries(cubinet_core PUBLIC cubinet_core_objects)
