cubinet_add_component(toolchain
  SOURCES host_compiler.cpp pip.cpp toolkit.cpp
  USES cubinet_support)
