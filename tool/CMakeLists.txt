find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET GLOBAL liblz4)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)

# cubinet_add_component(<name> SOURCES <file>... [USES <target>...] [PRIVATE <target>...])
function(cubinet_add_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PRIVATE")
  add_library(cubinet_${name} STATIC ${arg_SOURCES})
  target_include_directories(cubinet_${name} PUBLIC "${PROJECT_SOURCE_DIR}/tool")
  target_link_libraries(cubinet_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

# Foundations
add_subdirectory(support)
add_subdirectory(fleet)
add_subdirectory(toolchain)
add_subdirectory(formats)
add_subdirectory(cache)
add_subdirectory(prune)

# Features
add_subdirectory(plan)
add_subdirectory(compile)
add_subdirectory(bundle)
add_subdirectory(survey)
add_subdirectory(build)
add_subdirectory(explain)
add_subdirectory(doctor)
add_subdirectory(audit)

# Programs
add_subdirectory(cli)
add_subdirectory(launch)
add_subdirectory(scan)
