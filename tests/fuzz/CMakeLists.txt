option(CUBINET_BUILD_FUZZERS "Link the entry points with libFuzzer; see the preset `fuzz`" OFF)

# Where the commands of the parser `plan` are taken to run.
set(plan_folder "${CMAKE_CURRENT_BINARY_DIR}/plan")
file(CONFIGURE OUTPUT "${plan_folder}/a.cu" CONTENT "")
file(CONFIGURE OUTPUT "${plan_folder}/options" CONTENT "-DB=\"c\"\n--use_fast_math")
add_compile_definitions("PLAN_FOLDER=\"${plan_folder}\"")
include_directories(..)

# add_entry_points(<library> PARSERS <name>... SOURCES <file>... LIBRARIES <target>...)
function(add_entry_points library)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PARSERS;SOURCES;LIBRARIES")
  add_library(${library} STATIC ${arg_SOURCES})
  target_link_libraries(${library} PUBLIC ${arg_LIBRARIES})
  if(NOT CUBINET_BUILD_FUZZERS)
    return()
  endif()
  target_compile_options(${library} PRIVATE -O1)
  foreach(parser IN LISTS arg_PARSERS)
    add_executable(fuzz_${parser} libfuzzer_main.cpp)
    target_compile_definitions(fuzz_${parser} PRIVATE ENTRY_POINT=${parser})
    target_compile_options(fuzz_${parser} PRIVATE -O1)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(fuzz_${parser} PRIVATE ${library})
  endforeach()
endfunction()

add_entry_points(binary_entry_points PARSERS elf fatbin cubin ptx tileir
  SOURCES auditing.cpp binaries.cpp sealing.cpp LIBRARIES cubinet_audit)
add_entry_points(bundle_entry_point PARSERS bundle
  SOURCES bundle.cpp LIBRARIES binary_entry_points cubinet::runtime)
add_entry_points(rewriter_entry_point PARSERS rewriter
  SOURCES rewriter.cpp LIBRARIES binary_entry_points cubinet_audit_rewrite)
add_entry_points(plan_entry_point PARSERS plan SOURCES plan.cpp LIBRARIES cubinet_compile)
add_entry_points(slicer_entry_point PARSERS slicer SOURCES slicer.cpp LIBRARIES cubinet_compile_slice)
add_entry_points(splicer_entry_point PARSERS splicer
  SOURCES splicer.cpp LIBRARIES cubinet_compile_kernels)
add_entry_points(bitcode_entry_point PARSERS bitcode SOURCES bitcode.cpp LIBRARIES cubinet_compile)
add_entry_points(fleet_entry_point PARSERS architectures
  SOURCES architectures.cpp LIBRARIES cubinet_fleet)

add_executable(make_seeds make_seeds.cpp)
target_link_libraries(make_seeds PRIVATE
  cubinet_bundle_ship cubinet_compile cubinet_fleet_cmake cubinet_testing)
add_custom_command(OUTPUT seeds.stamp
  COMMAND "${CMAKE_COMMAND}" -E rm -rf seeds
  COMMAND make_seeds seeds
  COMMAND "${CMAKE_COMMAND}" -E touch seeds.stamp
  DEPENDS make_seeds audit_samples "${PROJECT_SOURCE_DIR}/tests/data/fast/indirect.cu"
  COMMENT "Making the fuzzers' seeds"
  VERBATIM)
add_custom_target(fuzz_seeds DEPENDS seeds.stamp)

cubinet_add_test(property_test unit
  SOURCES findings_test.cpp property_test.cpp
  LIBRARIES bundle_entry_point fleet_entry_point plan_entry_point slicer_entry_point
            bitcode_entry_point rewriter_entry_point splicer_entry_point cubinet_testing)
cubinet_test_needs(property_test fuzz_seeds)
