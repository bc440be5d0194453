cubinet_add_component(toolkit
  SOURCES cicc_halves.cpp command.cpp command_parts.cpp command_targets.cpp depfile.cpp dryrun.cpp
          host_flags.cpp host_limits.cpp host_probe.cpp host_text.cpp installed.cpp
          isolated_build.cpp launch_stubs.cpp nvcc_options.cpp pip.cpp preprocessed.cpp
          recorded_origins.cpp reserved_flags.cpp shell_words.cpp stage_options.cpp stand_ins.cpp
          toolkit.cpp wrapper.cpp
  USES cubinet_util)
