cubinet_add_test(util_test unit
  SOURCES table_test.cpp util_test.cpp
  LIBRARIES cubinet_testing)
