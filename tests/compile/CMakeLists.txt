cubinet_add_test(compile_test unit
  SOURCES cache_test.cpp executor_test.cpp modes_test.cpp slice/slice_test.cpp
  LIBRARIES cubinet_compile cubinet_testing)
