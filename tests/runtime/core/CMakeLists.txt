cubinet_add_test(core_test unit
  SOURCES checksum_test.cpp compat_test.cpp json_reader_test.cpp selection_test.cpp
          verdict_test.cpp versions_test.cpp
  LIBRARIES cubinet_testing PkgConfig::xxhash)
