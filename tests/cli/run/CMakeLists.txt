cubinet_add_test(run_test cli SOURCES run_test.cpp LIBRARIES cubinet_testing)
add_dependencies(run_test cubinet cubinet-launch)
