cubinet_add_component(plan
  SOURCES bundle_config.cpp bundle_plan.cpp compression.cpp coverage.cpp plan.cpp plan_report.cpp
          planner.cpp reserved_flags.cpp toolkit_advice.cpp
  USES cubinet_fleet cubinet_toolchain)
