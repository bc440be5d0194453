# The libraries that read and write text. cli/planner, a project of its own, needs these alone.
find_package(fmt REQUIRED)
set(fmt_library fmt::fmt)
if(CUBINET_STATIC_LIBRARIES)
  set(fmt_library fmt::fmt-header-only)
endif()
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

# These two have no CMake package with targets.
find_path(CUBINET_RAPIDJSON_INCLUDE rapidjson/encodedstream.h REQUIRED)
find_path(CUBINET_CSV_INCLUDE csv.h REQUIRED)
find_library(CUBINET_CSV_LIBRARY csv REQUIRED)
include_directories(SYSTEM "${CUBINET_RAPIDJSON_INCLUDE}" "${CUBINET_CSV_INCLUDE}")
