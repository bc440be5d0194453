add_library(kit_runner_objects OBJECT
  anonymous.cpp limited_run.cpp main.cpp options.cpp plan.cpp record.cpp result.cpp schedule.cpp)
target_include_directories(kit_runner_objects PRIVATE ..)
target_link_libraries(kit_runner_objects PRIVATE cubinet_util)
target_compile_definitions(kit_runner_objects PRIVATE CUBINET_VERSION="${PROJECT_VERSION}")
cubinet_compile_in_batches(kit_runner_objects cubinet_util)

add_executable(kit_runner $<TARGET_OBJECTS:kit_runner_objects>)
cubinet_link_statically(kit_runner)
