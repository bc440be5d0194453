cmake_minimum_required(VERSION 3.25)
project(softcap LANGUAGES C)

find_package(cubinet REQUIRED)

cubinet_add_bundle(softcap CONFIG cubinet.toml NO_SCAN)
install(FILES "$<TARGET_PROPERTY:softcap,CUBINET_BUNDLE>" DESTINATION softcap)
