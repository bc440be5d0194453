add_library(shipping_samples STATIC samples.cpp)
target_link_libraries(shipping_samples PUBLIC cubinet_bundle_ship cubinet_testing)
cubinet_test_needs(shipping_samples cubinet)

cubinet_add_test(shipping_test cli
  SOURCES pack_test.cpp prune_test.cpp verify_test.cpp
  LIBRARIES shipping_samples)
target_compile_definitions(shipping_test PRIVATE "CMAKE_PROGRAM=\"${CMAKE_COMMAND}\"")
