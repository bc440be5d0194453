cubinet_add_component(bundle
  SOURCES assembly.cpp bases.cpp bundle_file.cpp compaction.cpp embedding.cpp extraction.cpp
          manifest_json.cpp writer.cpp "${PROJECT_SOURCE_DIR}/runtime/decoder/decode.cpp"
  USES cubinet_support
  PRIVATE cubinet_formats PkgConfig::lz4 PkgConfig::zstd)
