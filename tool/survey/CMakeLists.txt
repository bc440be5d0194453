# Shared with cubinet-scan.
cubinet_add_component(facts
  SOURCES facts.cpp
  USES cubinet_support
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(cubinet_facts PRIVATE -O1)

cubinet_add_component(survey
  SOURCES cpp_text.cpp findings.cpp host_types.cpp scanner.cpp sightings.cpp survey.cpp
          target_probe.cpp typed_header.cpp
  USES cubinet_compile cubinet_facts cubinet_plan
  PRIVATE cubinet_formats)
