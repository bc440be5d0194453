add_subdirectory(core)
add_subdirectory(decoder)
add_subdirectory(loader)
