cubinet_add_test(plan_test unit
  SOURCES bundle_test.cpp plan_test.cpp toolkit_test.cpp
  LIBRARIES cubinet_plan cubinet_testing)
