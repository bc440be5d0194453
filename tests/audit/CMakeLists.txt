include(samples.cmake)

add_library(audit_fixture STATIC environment.cpp fixture.cpp)
target_link_libraries(audit_fixture PUBLIC cubinet_formats cubinet_testing)
target_compile_definitions(audit_fixture PUBLIC
  "CUDA_LIBRARY_DIR=\"${CUDAToolkit_LIBRARY_DIR}\""
  "OPS_BUNDLE=\"$<TARGET_PROPERTY:ops,CUBINET_BUNDLE>\"")
add_dependencies(audit_fixture ops)
cubinet_test_needs(audit_fixture audit_samples cubinet)

cubinet_add_test(audit_unit_test unit
  SOURCES baseline_test.cpp damage_test.cpp formats_test.cpp LIBRARIES audit_fixture cubinet_audit)

add_subdirectory(commands)
add_subdirectory(environments)
add_subdirectory(place)
add_subdirectory(prune)
