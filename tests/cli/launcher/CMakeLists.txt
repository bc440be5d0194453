add_library(cubinet_compiling STATIC compiling.cpp)
target_link_libraries(cubinet_compiling PUBLIC cubinet_testing cubinet_compile_cache)
add_dependencies(cubinet_compiling cubinet cubinet-launch)

cubinet_add_test(launcher_test cli
  SOURCES commands_test.cpp like_nvcc_test.cpp miss_log_test.cpp moved_folders_test.cpp
          output_test.cpp random_edits_test.cpp replay_test.cpp sharing_test.cpp staleness_test.cpp
          stress_test.cpp verify_test.cpp wrapper_test.cpp
  LIBRARIES cubinet_compile cubinet_compiling)

cubinet_add_test(slicing_test cli
  SOURCES derived_targets_test.cpp fast_test.cpp host_code_test.cpp probes_test.cpp
          witness_test.cpp
  LIBRARIES cubinet_compile cubinet_compiling)

cubinet_add_test(kernel_reuse_test cli
  SOURCES by_kernel_test.cpp halves_test.cpp host_assembly_test.cpp random_kernels.cpp
          random_kernels_test.cpp
  LIBRARIES cubinet_compiling)
