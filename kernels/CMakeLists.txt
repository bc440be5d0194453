# reference.cubinet, and cubinet::reference: the library that embeds it behind the host API.
set(CUBINET_KERNELS_NVCC "" CACHE FILEPATH "The nvcc for the reference kernels; found if empty")
set(candidates ${CUBINET_KERNELS_NVCC} ${CUDAToolkit_NVCC_EXECUTABLE} $ENV{CUDACXX} nvcc)
list(GET candidates 0 name)
find_program(kernels_nvcc "${name}" NO_CACHE
  PATHS "$ENV{CUDA_HOME}" "$ENV{CUDA_PATH}" /usr/local/cuda PATH_SUFFIXES bin)
execute_process(COMMAND "${kernels_nvcc}" --list-gpu-code OUTPUT_VARIABLE targets ERROR_QUIET)
if(NOT targets MATCHES "sm_75" OR NOT targets MATCHES "sm_120")
  message(NOTICE "The reference kernels are left out: they need the nvcc of CUDA 12.8 or later")
  return()
endif()

# The host API takes the place of a typed header.
cubinet_add_bundle(reference CONFIG cubinet.toml NO_SCAN NVCC "${kernels_nvcc}")
add_library(cubinet::reference ALIAS reference)
target_sources(reference PRIVATE
  host/kernels.cpp host/problems.cpp host/routes.cpp host/tensor_maps.cpp)
get_target_property(bundle reference CUBINET_BUNDLE)
target_include_directories(reference
  PRIVATE . "${bundle}.dir"
  PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_features(reference INTERFACE cxx_std_17)
set_target_properties(reference PROPERTIES
  OUTPUT_NAME cubinet_reference CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# Optional, so that a tree in which only the tool and the runtime were built can be installed.
install(TARGETS reference EXPORT cubinetReferenceTargets OPTIONAL COMPONENT reference)
install(FILES "${bundle}" DESTINATION "${CMAKE_INSTALL_DATADIR}/cubinet" OPTIONAL COMPONENT reference)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT reference)
install(EXPORT cubinetReferenceTargets NAMESPACE cubinet::
  DESTINATION "${CUBINET_PACKAGE_DIR}/cmake/cubinet" COMPONENT reference)
