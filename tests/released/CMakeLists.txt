add_executable(released_probe ../runtime/probe.c)
target_link_libraries(released_probe PRIVATE cubinet::decoder cubinet::runtime)

cubinet_add_test(released_test cli SOURCES released_test.cpp LIBRARIES cubinet_testing)
add_dependencies(released_test cubinet cubinet_runtime_shared cubinet_simulator released_probe)
target_compile_definitions(released_test PRIVATE
  "PROBE=\"$<TARGET_FILE:released_probe>\""
  "SHARED_RUNTIME=\"$<TARGET_FILE:cubinet_runtime_shared>\""
  "SIMULATOR_DIR=\"$<TARGET_FILE_DIR:cubinet_simulator>\"")
