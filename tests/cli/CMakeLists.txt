# Tests that run the programs as a user would.
add_subdirectory(bundle)
add_subdirectory(plan)
