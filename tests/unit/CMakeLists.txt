# Tests of one component each, in process.
add_subdirectory(bundle)
add_subdirectory(compile)
add_subdirectory(core)
add_subdirectory(fleet)
add_subdirectory(plan)
add_subdirectory(support)
add_subdirectory(prune)
