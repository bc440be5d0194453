cubinet_add_test(toolkit_test unit
  SOURCES readers_test.cpp
  LIBRARIES cubinet_compile cubinet_testing)
