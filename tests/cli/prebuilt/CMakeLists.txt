cubinet_add_test(prebuilt_test cli
  SOURCES coverage_test.cpp images_test.cpp refusal_test.cpp shipping_test.cpp
  LIBRARIES cubinet_compiling cubinet_formats_bundle cubinet::runtime cubinet_simulator)
if(TARGET cubinet-scan)
  add_dependencies(prebuilt_test cubinet-scan)
endif()
