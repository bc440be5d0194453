# What an installation has beside the programs and the CMake package, and how CPack packs it.

# Relative to the file, so that the prefix can move.
cmake_path(APPEND CMAKE_INSTALL_PREFIX "${CUBINET_PACKAGE_DIR}/pkgconfig"
  OUTPUT_VARIABLE pkgconfig_dir)
set(prefix_from_pkgconfig "${CMAKE_INSTALL_PREFIX}")
cmake_path(RELATIVE_PATH prefix_from_pkgconfig BASE_DIRECTORY "${pkgconfig_dir}")
cmake_path(APPEND pkgconfig_includedir "\${prefix}" "${CMAKE_INSTALL_INCLUDEDIR}")
cmake_path(APPEND pkgconfig_libdir "\${prefix}" "${CMAKE_INSTALL_LIBDIR}")
configure_file(cubinet.pc.in cubinet.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cubinet.pc"
  DESTINATION "${CUBINET_PACKAGE_DIR}/pkgconfig" COMPONENT runtime)

if(NOT CUBINET_BUILD_TOOL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(data "${CMAKE_INSTALL_DATADIR}")
install(FILES completions/cubinet.bash DESTINATION "${data}/bash-completion/completions"
  RENAME cubinet COMPONENT tool)
install(FILES completions/_cubinet DESTINATION "${data}/zsh/vendor-completions" COMPONENT tool)
install(FILES completions/cubinet.fish DESTINATION "${data}/fish/vendor_completions.d"
  COMPONENT tool)
# The manual, and what it links to.
install(FILES ../LICENSE ../README.md TYPE DOC COMPONENT tool)
install(DIRECTORY ../docs ../examples TYPE DOC COMPONENT tool)
install(FILES ../tool/fleet/gpus.tsv ../tool/fleet/instance_types.tsv
  DESTINATION "${CMAKE_INSTALL_DOCDIR}/tool/fleet" COMPONENT tool)
if(CUBINET_TOOLCHAIN)
  install(DIRECTORY "${CUBINET_TOOLCHAIN}/licenses" TYPE DOC COMPONENT tool)
endif()

if(SKBUILD OR CUBINET_BUILD_TESTS)
  add_subdirectory(python)
endif()
if(SKBUILD)
  install(FILES "${PROJECT_BINARY_DIR}/cmake-modules/cubinetConfigVersion.cmake"
    DESTINATION "${SKBUILD_PLATLIB_DIR}/cubinet/cmake" COMPONENT wheel)
  # Installers put a wheel's scripts in `bin` too, and always make them executable.
  install(CODE "file(RENAME [[${SKBUILD_DATA_DIR}/bin]] [[${SKBUILD_SCRIPTS_DIR}]])"
    COMPONENT wheel)
endif()

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
set(CPACK_PACKAGE_FILE_NAME "cubinet-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The cubinet maintainers" CACHE STRING "Who to name in the .deb")
set(CPACK_PACKAGE_DESCRIPTION
  "Builds CUDA kernels for a fleet of GPUs, audits any CUDA binary without a GPU,
and loads the image that fits each device.")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

# Two .deb files, so that only those who want the scanner get LLVM.
set(CPACK_DEB_COMPONENT_INSTALL ON)
foreach(component RUNTIME TOOL REFERENCE)
  set(CPACK_COMPONENT_${component}_GROUP main)
endforeach()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME cubinet)
# It is loaded only for a remote cache, so dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS libcurl4)
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS cubinet-scanner)
set(CPACK_DEBIAN_SCANNER_PACKAGE_DEPENDS "cubinet (= ${PROJECT_VERSION}), libclang-common-22-dev")
include(CPack)
