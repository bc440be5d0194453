cubinet_add_component(stages
  SOURCES budget.cpp host_probe.cpp jobserver.cpp path_masks.cpp sccache.cpp toolset.cpp workbench.cpp
  USES cubinet_cache cubinet_nvcc)
