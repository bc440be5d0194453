# Real inputs, compiled once and shared by every test.
set(samples "")
set(verdicts "${PROJECT_SOURCE_DIR}/tests/data/verdicts")
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/samples")

# sample(<name> <toolkit> <architectures, with commas> FROM <file>... [FLAGS <flag>...])
function(sample name toolkit architectures)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "FROM;FLAGS")
  set(nvcc "${CUBINET_TEST_PARTS}/cuda-${toolkit}/bin/nvcc")
  if(toolkit STREQUAL "13.5")
    set(nvcc "${CUBINET_TEST_PARTS}/cuda-${toolkit}/nvidia/cu13/bin/nvcc")
  elseif(toolkit STREQUAL "${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}")
    set(nvcc "${CUDAToolkit_NVCC_EXECUTABLE}")
  endif()
  string(REPLACE "," ";" architectures "${architectures}")
  foreach(architecture IN LISTS architectures)
    string(REGEX REPLACE "-.*" "" sm "${architecture}")
    if(NOT architecture MATCHES "-virtual")
      list(APPEND arg_FLAGS -gencode "arch=compute_${sm},code=sm_${sm}")
    endif()
    if(NOT architecture MATCHES "-real")
      list(APPEND arg_FLAGS -gencode "arch=compute_${sm},code=compute_${sm}")
    endif()
  endforeach()
  set(output "${CMAKE_CURRENT_BINARY_DIR}/samples/${name}")
  add_custom_command(OUTPUT "${output}"
    COMMAND "${nvcc}" -Wno-deprecated-gpu-targets -Xcompiler -fPIC ${arg_FLAGS} ${arg_FROM}
            -o "${output}"
    DEPENDS ${arg_FROM}
    VERBATIM)
  set(samples ${samples} "${output}" PARENT_SCOPE)
endfunction()

set(shared -shared -cudart=shared)

# A shared library for each row of the table. Rows share equal objects.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${verdicts}/verdicts.tsv")
file(READ "${verdicts}/verdicts.tsv" table)
string(REPLACE ";" "," table "${table}")
string(REGEX MATCHALL "\n[a-z-]+\t[0-9.]+\t[^\t]+" rows "${table}")
foreach(row IN LISTS rows)
  string(REGEX MATCH "([a-z-]+)\t([0-9.]+)\t(.+)" _ "${row}")
  set(name ${CMAKE_MATCH_1})
  set(toolkit ${CMAKE_MATCH_2})
  string(REPLACE " + " ";" parts "${CMAKE_MATCH_3}")
  set(objects "")
  foreach(part IN LISTS parts)
    string(MAKE_C_IDENTIFIER "${part} ${toolkit}" object)
    list(APPEND objects "${CMAKE_CURRENT_BINARY_DIR}/samples/${object}.o")
    if(NOT "${CMAKE_CURRENT_BINARY_DIR}/samples/${object}.o" IN_LIST samples)
      string(REGEX MATCH "([^:]+): ([^ ]+) ?(.*)" _ "${part}")
      sample(${object}.o ${toolkit} ${CMAKE_MATCH_2}
        FROM "${verdicts}/${CMAKE_MATCH_1}" FLAGS -c ${CMAKE_MATCH_3})
    endif()
  endforeach()
  sample(${name}.so ${toolkit} "" FROM ${objects} FLAGS ${shared})
endforeach()

set(plain "${verdicts}/plain.cu")
set(kernels "${CMAKE_CURRENT_SOURCE_DIR}/kernels")
sample(plain.o 12.9 80-real,90 FROM "${plain}" FLAGS -c)
sample(plain.fatbin 12.9 80-real,90 FROM "${plain}" FLAGS -fatbin)
sample(plain.cubin 12.9 "" FROM "${plain}" FLAGS -cubin -arch=sm_80)
sample(plain.ptx 12.9 "" FROM "${plain}" FLAGS -ptx -arch=compute_80)
sample(lto.o 13.0 "" FROM "${plain}" FLAGS -dc -gencode arch=compute_80,code=lto_80)
sample(relocatable.o 13.0 80-real,90-real FROM "${plain}" FLAGS -dc)
sample(linked_for_80.so 13.0 80-real
  FROM "${CMAKE_CURRENT_BINARY_DIR}/samples/relocatable.o" FLAGS ${shared})
sample(lookalikes.o 13.0 80-real,90-real FROM "${kernels}/lookalikes.cu" FLAGS -c -w)

sample(resources_12.0.fatbin 12.0 52-real,70-real,80 FROM "${kernels}/resources.cu"
  FLAGS -fatbin -Xfatbin -compress-all)
sample(resources_12.9.fatbin 12.9 90a-real,100f,120a-real FROM "${kernels}/resources.cu" FLAGS -fatbin)
sample(resources_13.0.fatbin 13.0 75-real,90a,100f-real FROM "${kernels}/resources.cu"
  FLAGS -fatbin -Xfatbin -compress-all)
sample(resources_13.5.fatbin 13.5 80-real,90a-real,107f FROM "${kernels}/resources.cu"
  FLAGS -fatbin --concat --compress-mode=size)

sample(concat_two.fatbin 13.5 80-real,90-real FROM "${plain}"
  FLAGS -fatbin --concat --compress-mode=size -Xfatbin --ident=plain.cu)
sample(concat_ptx.fatbin 13.5 80,90 FROM "${plain}"
  FLAGS -fatbin --concat --compress-mode=speed -lineinfo)

set(tiles FROM "${kernels}/tiles.cu" FLAGS -std=c++20 --enable-tile)
sample(tiles.o 13.5 75-real,80-real ${tiles} -c)
sample(no_tiles.o 13.5 75-real,80-real ${tiles} -c -DNO_TILES)
sample(tiles.fatbin 13.5 80-real,90 ${tiles} -tilefatbin)
sample(tiles_guarded.fatbin 13.5 80-virtual,90-virtual ${tiles} -tilefatbin -DGUARD=900)
sample(tiles.tilebc 13.5 80-virtual ${tiles} -tilebc)

sample(bodies_12.0.fatbin 12.0 52,61-real,70-real,80-real FROM "${kernels}/bodies.cu" FLAGS -fatbin)
sample(bodies_13.0.fatbin 13.0 75-real,89-real,90,100-real,120-real FROM "${kernels}/bodies.cu"
  FLAGS -fatbin -lineinfo)
sample(bodies_13.5.fatbin 13.5 80-real,107,120-real FROM "${kernels}/bodies.cu" FLAGS -fatbin)
sample(bodies_debug.fatbin 12.9 61-real,80,120-real FROM "${kernels}/bodies.cu" FLAGS -fatbin -G)
sample(bodies_relocatable.fatbin 13.0 80-real,90-real FROM "${kernels}/bodies.cu"
  FLAGS -fatbin -rdc=true)

# module(<name> <kernels> <architectures>): an object with that many instantiations of <name>.
macro(module name count architectures)
  sample(${name}.o 12.9 ${architectures} FROM "${kernels}/family.cu"
    FLAGS -c -DNAME=${name} -DCOUNT=${count})
endmacro()
module(general 4 75-real,80-real,90-real)
module(relic 12 50-real,60-real)
module(for_hopper 4 90a-real)
module(for_ampere 1 80-real)
module(for_orin 1 87-real)
module(helper 1 80)
module(skips_a100 20 75-real,86-real,90-real)
module(from_ampere 20 80-real,90-real)
module(only_ptx 20 75-virtual)

sample(hidden_75.o 13.0 75-real FROM "${kernels}/hidden.cu" FLAGS -c --extended-lambda)
sample(hidden_80.o 13.0 75-real,80-real FROM "${kernels}/hidden.cu" FLAGS -c --extended-lambda -O3)
sample(hidden_debug.o 12.9 80-real FROM "${kernels}/hidden.cu" FLAGS -c --extended-lambda -G)
sample(excuses.o 13.0 75 FROM "${kernels}/excuses.cu" FLAGS -c)
set(variant 13.0 75,80-real,86-real,89 FROM "${kernels}/variant.cu" FLAGS -fatbin --no-compress)
sample(variant_a.fatbin ${variant})
sample(variant_b.fatbin ${variant} -DTRAPS)
foreach(toolkit IN ITEMS 12.0 12.9 13.0 13.5)
  sample(runtime_${toolkit}.lib ${toolkit} 80-real FROM "${kernels}/allocate.cu"
    FLAGS -shared -Xlinker -s "-L${CUBINET_TEST_PARTS}/cuda-${toolkit}/nvidia/cu13/lib")
endforeach()

add_custom_target(audit_samples DEPENDS ${samples})
