# The only code that sees LLVM. Clang's C++ interface changes with each major version.
option(CUBINET_BUILD_SCANNER "Build cubinet-scan, if Clang 22's libraries are found" ON)
if(NOT CUBINET_BUILD_SCANNER)
  return()
endif()

find_program(CUBINET_LLVM_CONFIG NAMES llvm-config-22 llvm-config DOC "The llvm-config of LLVM 22")
if(CUBINET_LLVM_CONFIG)
  foreach(test IN ITEMS version includedir libdir bindir has-rtti)
    execute_process(COMMAND "${CUBINET_LLVM_CONFIG}" --${test}
      OUTPUT_VARIABLE llvm_${test} OUTPUT_STRIP_TRAILING_WHITESPACE)
  endforeach()
  find_library(clang_library clang-cpp PATHS "${llvm_libdir}" NO_DEFAULT_PATH NO_CACHE)
  find_library(llvm_library LLVM PATHS "${llvm_libdir}" NO_DEFAULT_PATH NO_CACHE)
  find_path(clang_resources include/__clang_cuda_runtime_wrapper.h
    PATHS "${llvm_libdir}/clang/22" "${llvm_libdir}/../lib/clang/22" NO_DEFAULT_PATH NO_CACHE)
endif()
if(NOT llvm_version MATCHES "^22\\." OR NOT clang_library OR NOT llvm_library
   OR NOT clang_resources OR NOT EXISTS "${llvm_includedir}/clang/Tooling/Tooling.h")
  message(STATUS "cubinet-scan is left out: Clang 22's libraries and headers were not found")
  return()
endif()

add_library(cubinet_clang INTERFACE IMPORTED)
target_include_directories(cubinet_clang INTERFACE "${llvm_includedir}")
target_link_libraries(cubinet_clang INTERFACE "${clang_library}" "${llvm_library}")

add_executable(cubinet-scan describe.cpp main.cpp)
target_link_libraries(cubinet-scan PRIVATE cubinet_facts cubinet_clang)
target_compile_definitions(cubinet-scan PRIVATE NDEBUG
  "CUBINET_VERSION=\"${PROJECT_VERSION}\""
  "CUBINET_CLANG_PROGRAM=\"${llvm_bindir}/clang++\""
  "CUBINET_CLANG_RESOURCES=\"${clang_resources}\"")
# The time goes in Clang's library, so optimising these files would gain nothing.
target_compile_options(cubinet-scan PRIVATE -O0 "$<$<NOT:$<BOOL:${llvm_has-rtti}>>:-fno-rtti>")
set_target_properties(cubinet-scan PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
cubinet_compile_in_batches(cubinet-scan cubinet_facts cubinet_clang)
add_dependencies(cubinet cubinet-scan)
install(TARGETS cubinet-scan COMPONENT scanner)
