cubinet_add_component(toolchain
  SOURCES toolkit.cpp
  USES cubinet_support)
