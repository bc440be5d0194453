cubinet_add_component(cache
  SOURCES directives.cpp file_identity.cpp header_names.cpp portable_paths.cpp snapshot.cpp
          statistics.cpp store.cpp
  USES cubinet_support
  PRIVATE PkgConfig::zstd)
