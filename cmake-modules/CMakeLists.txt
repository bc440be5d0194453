# The installed package. Its components are `runtime`, `tool` and, from kernels/, `reference`.
include(CMakePackageConfigHelpers)
set(package_dir "${CUBINET_PACKAGE_DIR}/cmake/cubinet")

install(TARGETS cubinet_runtime cubinet_runtime_shared EXPORT cubinetRuntimeTargets
  COMPONENT runtime)
if(TARGET cubinet_decoder)
  install(TARGETS cubinet_decoder EXPORT cubinetRuntimeTargets COMPONENT runtime)
endif()
install(DIRECTORY "${PROJECT_SOURCE_DIR}/runtime/include/" TYPE INCLUDE COMPONENT runtime)
install(EXPORT cubinetRuntimeTargets NAMESPACE cubinet:: DESTINATION "${package_dir}"
  COMPONENT runtime)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" TYPE DOC COMPONENT runtime)

# What is written against a release keeps working in every later one.
write_basic_package_version_file(cubinetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cubinetConfigVersion.cmake"
  DESTINATION "${package_dir}" COMPONENT runtime)
install(DIRECTORY ./ DESTINATION "${package_dir}" COMPONENT runtime
  FILES_MATCHING PATTERN "*.cmake" PATTERN CMakeFiles EXCLUDE PATTERN cmake_install.cmake EXCLUDE)

if(CUBINET_BUILD_TOOL)
  install(TARGETS cubinet cubinet-launch EXPORT cubinetToolTargets COMPONENT tool)
  install(EXPORT cubinetToolTargets NAMESPACE cubinet:: DESTINATION "${package_dir}"
    COMPONENT tool)
endif()
