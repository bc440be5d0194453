cubinet_add_component(formats
  SOURCES ar.cpp bytes.cpp cubin.cpp demangle.cpp elf.cpp fatbin.cpp ptx.cpp ptx_lines.cpp
          tile_ir.cpp
  USES cubinet_support
  PRIVATE PkgConfig::lz4 PkgConfig::zstd)
