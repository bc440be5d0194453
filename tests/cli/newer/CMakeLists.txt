# The real tool, but for tables that end where a test says. The linker takes these in place of
# the core library's own.
add_executable(cubinet_short_tables short_tables.cpp "${PROJECT_SOURCE_DIR}/tool/cli/main.cpp")
target_link_libraries(cubinet_short_tables PRIVATE cubinet_commands)

cubinet_add_test(newer_test cli SOURCES newer_test.cpp LIBRARIES cubinet_testing)
add_dependencies(newer_test cubinet cubinet_short_tables cubinet_simulator)
