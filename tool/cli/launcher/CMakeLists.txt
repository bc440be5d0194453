add_executable(cubinet-launch crash.cpp help.cpp main.cpp output.cpp plain.cpp staged.cpp)
target_link_libraries(cubinet-launch PRIVATE cubinet_compile)
# A cache hit takes a few milliseconds, of which loading libstdc++ would be a third.
target_link_options(cubinet-launch PRIVATE -static-libstdc++ -static-libgcc)
set_target_properties(cubinet-launch PROPERTIES EXPORT_NAME launch)
add_executable(cubinet::launch ALIAS cubinet-launch)
target_compile_definitions(cubinet-launch PRIVATE CUBINET_VERSION="${PROJECT_VERSION}")
