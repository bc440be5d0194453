# Tests of one component each, in process.
add_subdirectory(bundle)
