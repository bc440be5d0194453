cubinet_add_test(core_test unit
  SOURCES compat_test.cpp selection_test.cpp versions_test.cpp
  LIBRARIES cubinet_testing)
