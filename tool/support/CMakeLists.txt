cubinet_add_component(support
  SOURCES cpp_tokens.cpp diagnostic.cpp files.cpp hash.cpp interrupt.cpp jobs.cpp json.cpp
          line_marker.cpp process.cpp table.cpp terminal.cpp text.cpp wrap.cpp
  USES cubinet_core fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE PkgConfig::xxhash)
