cubinet_add_test(bundle_test unit
  SOURCES bundle_test.cpp checksum_test.cpp compact_test.cpp json_reader_test.cpp
  LIBRARIES cubinet_bundle cubinet_testing PkgConfig::xxhash PkgConfig::zstd)
