# The Python package's library: its own copy of the runtime, the decoder, and the warm path.
set(native native/driver.cpp native/launcher.cpp native/tensor.cpp)
set_source_files_properties(${native} PROPERTIES COMPILE_OPTIONS "-O2;-fno-exceptions")
add_library(cubinet_python MODULE ${native} "${PROJECT_SOURCE_DIR}/runtime/loader/api.cpp"
  $<TARGET_OBJECTS:cubinet_loader_objects> $<TARGET_OBJECTS:cubinet_core_objects>)
target_include_directories(cubinet_python PRIVATE
  "$<TARGET_PROPERTY:cubinet_runtime_shared,INCLUDE_DIRECTORIES>")
target_compile_definitions(cubinet_python PRIVATE
  "$<TARGET_PROPERTY:cubinet_runtime_shared,COMPILE_DEFINITIONS>")
target_link_libraries(cubinet_python PRIVATE
  cubinet_decoder ${CMAKE_DL_LIBS} ${CMAKE_THREAD_LIBS_INIT})
# Symbolic, so that the decoder goes to this copy even if the process has another.
target_link_options(cubinet_python PRIVATE LINKER:--gc-sections LINKER:-Bsymbolic-functions
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/runtime/loader/exports.map")

if(SKBUILD)
  install(TARGETS cubinet_python LIBRARY DESTINATION "${SKBUILD_PLATLIB_DIR}/cubinet" COMPONENT wheel)
  return()
endif()

# For the tests and the GPU kit. The build folder stands for the environment, and has its `bin`.
set(site "${PROJECT_BINARY_DIR}/lib/python/site-packages")
set_target_properties(cubinet_python PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${site}/cubinet" SITE_PACKAGES "${site}")
file(MAKE_DIRECTORY "${site}/cubinet")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" cubinet/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${module}" "${site}/${module}" SYMBOLIC)
endforeach()
