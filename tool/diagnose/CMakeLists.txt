add_subdirectory(logs)
add_subdirectory(machine)
