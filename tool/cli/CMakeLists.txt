add_executable(cubinet
  command.cpp
  embed.cpp
  extract.cpp
  main.cpp
)
target_link_libraries(cubinet PRIVATE
  cubinet_bundle
  cubinet_support
  CLI11::CLI11
)
target_compile_definitions(cubinet PRIVATE CUBINET_VERSION="${PROJECT_VERSION}")
# Parsing the command line is not worth a quarter of a minute of optimising.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_executable(cubinet::cubinet ALIAS cubinet)
