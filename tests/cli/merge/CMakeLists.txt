cubinet_add_test(merge_command_test cli
  SOURCES refusal_test.cpp shard_test.cpp toolkits_test.cpp
  LIBRARIES cubinet_compiling cubinet_formats_bundle cubinet::runtime cubinet_simulator)
if(TARGET cubinet-scan)
  add_dependencies(merge_command_test cubinet-scan)
endif()
