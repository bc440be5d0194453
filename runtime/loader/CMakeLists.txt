add_library(cubinet_loader_objects OBJECT
  diagnosis.cpp driver_api.cpp failure.cpp launch.cpp loading.cpp log.cpp machine.cpp names.cpp
  open_bundle.cpp prediction.cpp process_notes.cpp search_path.cpp startup.cpp storage.cpp
  tensor_map.cpp)
# The warm path is built for speed, and all else for size.
set_source_files_properties(launch.cpp machine.cpp PROPERTIES COMPILE_OPTIONS -O2)
cubinet_compile_in_batches(cubinet_loader_objects)

# Only the shared library exports the C ABI. A library that links the static one keeps its copy
# to itself, so that two Python extensions with different releases can share a process.
add_library(cubinet_runtime STATIC api.cpp)
add_library(cubinet_runtime_shared SHARED api.cpp)
add_library(cubinet::runtime ALIAS cubinet_runtime)
add_library(cubinet::runtime_shared ALIAS cubinet_runtime_shared)

cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH runtime_dir)
foreach(target cubinet_loader_objects cubinet_runtime cubinet_runtime_shared)
  target_include_directories(${target}
    PRIVATE "${runtime_dir}"
    PUBLIC "$<BUILD_INTERFACE:${runtime_dir}/include>"
           "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_compile_options(${target} PRIVATE -Os -ffunction-sections -fdata-sections)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endforeach()

target_sources(cubinet_runtime PRIVATE
  $<TARGET_OBJECTS:cubinet_loader_objects> $<TARGET_OBJECTS:cubinet_core_objects>)
# The shared library is smaller when optimised as a whole. The archive must suit any linker.
get_target_property(loader_sources cubinet_loader_objects SOURCES)
get_target_property(core_sources cubinet_core_objects SOURCES)
list(TRANSFORM core_sources PREPEND "${runtime_dir}/core/")
target_sources(cubinet_runtime_shared PRIVATE ${loader_sources} ${core_sources})
set_target_properties(cubinet_runtime_shared PROPERTIES
  UNITY_BUILD ${CUBINET_BATCH_SOURCES} UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_compile_options(cubinet_runtime_shared PRIVATE
    -flto "$<$<VERSION_GREATER_EQUAL:${CMAKE_CXX_COMPILER_VERSION},12>:-Oz>")
  # With -O0 in the link's flags, GCC 12 makes a library that crashes.
  target_link_options(cubinet_runtime_shared PRIVATE -Os -flto -flto-partition=one)
endif()

foreach(name runtime runtime_shared)
  target_compile_definitions(cubinet_${name} PRIVATE "CUBINET_RELEASE=\"${PROJECT_VERSION}\"")
  target_link_libraries(cubinet_${name} PRIVATE ${CMAKE_DL_LIBS} ${CMAKE_THREAD_LIBS_INIT})
  set_target_properties(cubinet_${name} PROPERTIES OUTPUT_NAME cubinet EXPORT_NAME ${name})
endforeach()

# A project that enables only C does not know to add the C++ library.
set(cxx_library ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_library INCLUDE REGEX "c\\+\\+")
list(TRANSFORM cxx_library REPLACE ".+" "$<$<LINK_LANGUAGE:C>:\\0>")
target_link_libraries(cubinet_runtime INTERFACE ${cxx_library})

target_compile_definitions(cubinet_runtime_shared PRIVATE
  "CUBINET_API=[[gnu::visibility(\"default\")]]")
target_link_options(cubinet_runtime_shared PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LINKER:--gc-sections LINKER:--as-needed)
# Every import is bound at load, so the library needs no table of stubs.
target_compile_options(cubinet_runtime_shared PRIVATE -fno-plt)
# Giving the code pages of its own would add up to 8 kB of padding.
include(CheckLinkerFlag)
check_linker_flag(CXX LINKER:-z,noseparate-code CUBINET_CAN_SHARE_PAGES)
if(CUBINET_CAN_SHARE_PAGES)
  target_link_options(cubinet_runtime_shared PRIVATE LINKER:-z,noseparate-code)
endif()
# The number in the SONAME is the ABI's, and does not follow releases.
set_target_properties(cubinet_runtime_shared PROPERTIES
  SOVERSION 1 LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
