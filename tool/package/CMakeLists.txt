cubinet_add_component(package
  SOURCES merge.cpp shard_sets.cpp
  USES cubinet_bundle
  PRIVATE cubinet_build)
