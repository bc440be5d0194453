cubinet_add_test(toolkit_test unit
  SOURCES nvcc_options_test.cpp readers_test.cpp
  LIBRARIES cubinet_compile cubinet_testing)
