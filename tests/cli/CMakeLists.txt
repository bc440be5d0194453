# Tests that run the programs as a user would.
add_subdirectory(build)
add_subdirectory(bundle)
add_subdirectory(launch)
add_subdirectory(merge)
add_subdirectory(place)
add_subdirectory(plan)
add_subdirectory(scan)
add_subdirectory(diagnostics)
