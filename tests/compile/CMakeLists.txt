cubinet_add_test(compile_test unit
  SOURCES cache_test.cpp slice/slice_test.cpp
  LIBRARIES cubinet_compile cubinet_testing)
