cubinet_add_component(diagnose_machine
  SOURCES binaries.cpp doctor_report.cpp driver_copies.cpp driver_probe.cpp machine_info.cpp
          toolkits.cpp variables.cpp
  USES cubinet_audit_judge cubinet_toolkit
  PRIVATE cubinet_loader_objects cubinet_fleet_plan ${CMAKE_DL_LIBS})
