cubinet_add_test(plan_test unit
  SOURCES bundle_plan_test.cpp plan_test.cpp toolkit_test.cpp
  LIBRARIES cubinet_fleet_plan cubinet_testing)
