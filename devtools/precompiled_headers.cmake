# Parses the largest headers once for the tool and once for the tests, in place of once a batch.
#
# Only batches use them. Their twins do not, so clang-tidy still finds a missing #include.

# Compiler caches refuse precompiled headers by default, and save more than these do.
if(CMAKE_CXX_COMPILER_LAUNCHER OR NOT CUBINET_BATCH_SOURCES)
  return()
endif()

function(skip_sources_with_own_options target)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    get_source_file_property(options "${source}" TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
    if(options)
      set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()

# share_headers(<folder> <library> USERS <target>... HEADERS <header>...)
#
# Every user links <library>, which says where the headers are.
function(share_headers folder library)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "USERS;HEADERS")
  set(name ${folder}_headers)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_precompile_headers(${name} PRIVATE ${arg_HEADERS})

  # A precompiled header suits only sources that have its own options, which are the folder's.
  get_directory_property(options DIRECTORY ${folder} COMPILE_OPTIONS)
  set_target_properties(${name} PROPERTIES COMPILE_OPTIONS "${options}" EXPORT_COMPILE_COMMANDS OFF)
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    set_property(TARGET ${name} APPEND PROPERTY ${property}
      "$<TARGET_PROPERTY:${library},INTERFACE_${property}>")
  endforeach()

  foreach(user IN LISTS arg_USERS)
    get_target_property(own_options ${user} COMPILE_OPTIONS)
    if(own_options STREQUAL options)
      target_precompile_headers(${user} REUSE_FROM ${name})
      skip_sources_with_own_options(${user})
    endif()
  endforeach()
endfunction()

set(standard_headers <algorithm> <filesystem> <functional> <map> <optional> <set> <string> <vector>)
get_property(components GLOBAL PROPERTY CUBINET_COMPONENTS)
share_headers(tool cubinet_util USERS ${components}
  HEADERS ${standard_headers} <fmt/format.h> <nlohmann/json.hpp>)
if(CUBINET_BUILD_TESTS)
  get_property(tests GLOBAL PROPERTY CUBINET_TESTS)
  share_headers(tests cubinet_test_main USERS ${tests} HEADERS ${standard_headers} <gmock/gmock.h>)
endif()
