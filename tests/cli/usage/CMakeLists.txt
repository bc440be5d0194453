cubinet_add_test(usage_test cli
  SOURCES manual_test.cpp usage_test.cpp
  LIBRARIES cubinet_testing)
add_dependencies(usage_test cubinet cubinet-launch cubinet_decoder cubinet_runtime
  cubinet_runtime_shared)
