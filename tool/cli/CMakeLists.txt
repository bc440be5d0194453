cubinet_add_component(commands SOURCES
  audit_options.cpp
  build.cpp
  cache.cpp
  check.cpp
  command.cpp
  completion.cpp
  configure.cpp
  diff.cpp
  doctor.cpp
  embed.cpp
  explain.cpp
  extract.cpp
  fleet_options.cpp
  help.cpp
  inspect.cpp
  merge.cpp
  pack.cpp
  place.cpp
  plan.cpp
  plan_options.cpp
  prune.cpp
  trace.cpp
  unpack.cpp
  verify.cpp
)
target_link_libraries(cubinet_commands PUBLIC
  cubinet_adopt
  cubinet_audit
  cubinet_build
  cubinet_bundle
  cubinet_doctor
  cubinet_explain
  cubinet_package
  cubinet_place
  cubinet_plan
  cubinet_support
  CLI11::CLI11
)
target_compile_definitions(cubinet_commands PRIVATE CUBINET_VERSION="${PROJECT_VERSION}")
# Parsing the command line is not worth a quarter of a minute of optimising.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(cubinet main.cpp)
target_link_libraries(cubinet PRIVATE cubinet_commands)
add_executable(cubinet::cubinet ALIAS cubinet)
