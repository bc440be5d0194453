cubinet_add_test(plan_command_test cli
  SOURCES plan_command_test.cpp
  LIBRARIES cubinet_testing)
add_dependencies(plan_command_test cubinet)
