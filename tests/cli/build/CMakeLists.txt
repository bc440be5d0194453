cubinet_add_test(build_command_test cli
  SOURCES build_test.cpp failure_test.cpp lowering_test.cpp parameter_types_test.cpp
          storage_test.cpp tile_test.cpp
  LIBRARIES cubinet_compiling cubinet_formats_bundle)
