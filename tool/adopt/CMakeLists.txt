# tool/planner builds these a second time, with no more of the tool than they need.
cubinet_add_component(adopt
  SOURCES configure.cpp note_header.cpp request.cpp target_plan.cpp
  USES cubinet_bundle cubinet_plan)
