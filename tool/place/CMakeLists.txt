cubinet_add_component(place
  SOURCES kubernetes.cpp place_report.cpp placement.cpp slurm.cpp
  USES cubinet_audit)
