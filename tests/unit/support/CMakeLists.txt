cubinet_add_test(support_test unit
  SOURCES support_test.cpp table_test.cpp
  LIBRARIES cubinet_testing)
