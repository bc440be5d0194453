cubinet_add_test(audit_cli_test cli
  SOURCES check_test.cpp concat_test.cpp inputs_test.cpp inspect_diff_test.cpp packages_test.cpp
          tile_test.cpp
  LIBRARIES audit_fixture)
cubinet_add_test(audit_loader_test cli
  SOURCES loader_test.cpp LIBRARIES audit_fixture ops cubinet_simulator)
