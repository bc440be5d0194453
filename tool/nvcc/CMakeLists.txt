cubinet_add_component(nvcc
  SOURCES command.cpp depfile.cpp file_arguments.cpp host_flags.cpp job.cpp narrowing.cpp
          preprocessed.cpp recorded_origins.cpp relocation.cpp shell_words.cpp stage_plan.cpp
          wrapper.cpp
  USES cubinet_support)
