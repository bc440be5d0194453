cubinet_add_test(sccache_test cli
  SOURCES sccache_test.cpp servers.cpp
  LIBRARIES cubinet_compiling
  SLOW TwoMachines.ABuildSurvivesRedisDying) # waits for sccache to give up
