add_executable(cubinet-audit libraries.cpp main.cpp)
target_include_directories(cubinet-audit PRIVATE
  "$<TARGET_PROPERTY:cubinet_util,INTERFACE_INCLUDE_DIRECTORIES>"
  "$<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>")
target_compile_definitions(cubinet-audit PRIVATE TOML_HEADER_ONLY=0)

# The components are named by file, because their targets would bring the shared libraries.
get_property(components GLOBAL PROPERTY CUBINET_COMPONENTS)
list(APPEND components cubinet_core)
add_dependencies(cubinet-audit ${components})
list(TRANSFORM components REPLACE ".+" "$<TARGET_FILE:\\0>")
set_property(TARGET cubinet-audit PROPERTY LINK_DEPENDS ${components})

cmake_path(GET CUBINET_CSV_LIBRARY PARENT_PATH csv_folder)
target_link_directories(cubinet-audit PRIVATE ${archive_STATIC_LIBRARY_DIRS} "${csv_folder}")
target_link_options(cubinet-audit PRIVATE -static LINKER:--gc-sections LINKER:--wrap=nl_langinfo)
target_link_libraries(cubinet-audit PRIVATE
  -Wl,--start-group ${components} ${archive_STATIC_LIBRARIES} ${lz4_STATIC_LIBRARIES}
  ${xxhash_STATIC_LIBRARIES} ${zlib_STATIC_LIBRARIES} ${zstd_STATIC_LIBRARIES} -Wl,--end-group
  crypto csv Threads::Threads)
