cubinet_add_test(prune_test cli
  SOURCES assemble_test.cpp choice_test.cpp folder_test.cpp linked_test.cpp notes_test.cpp
          proof_test.cpp pruning.cpp wheel_test.cpp
  LIBRARIES audit_fixture cubinet_audit_rewrite cubinet_fleet_cmake)
add_dependencies(prune_test cubinet_runtime_shared cubinet_simulator)
