cubinet_add_component(prune
  SOURCES authors.cpp brackets.cpp conditions.cpp declarator.cpp instantiators.cpp outline.cpp
    prune.cpp reachability.cpp tokens.cpp
  USES cubinet_support)
