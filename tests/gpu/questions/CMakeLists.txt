set(nvcc_12.0 "${CUBINET_TEST_PARTS}/cuda-12.0/bin/nvcc")
set(nvcc_12.9 "${CUBINET_TEST_PARTS}/cuda-12.9/bin/nvcc")
set(nvcc_13.5 "${CUBINET_TEST_PARTS}/cuda-13.5/nvidia/cu13/bin/nvcc")
set(samples "")

# add_sample(<name> <toolkit> sm|compute "<sm>..." <flag>...) makes samples/<name>.fatbin.
function(add_sample name toolkit kind sms)
  separate_arguments(sms)
  list(TRANSFORM sms REPLACE ".+" "-gencode=arch=compute_\\0,code=${kind}_\\0")
  add_custom_command(OUTPUT samples/${name}.fatbin
    COMMAND "${CMAKE_COMMAND}" -E make_directory samples
    COMMAND "${nvcc_${toolkit}}" -fatbin ${sms} ${ARGN} "-DIS_PTX=$<STREQUAL:${kind},compute>"
            "${CMAKE_CURRENT_SOURCE_DIR}/sample.cu" -o samples/${name}.fatbin
    DEPENDS sample.cu
    VERBATIM)
  set(samples ${samples} samples/${name}.fatbin PARENT_SCOPE)
endfunction()

set(raw -Xfatbin=-compress=false)
add_sample(cubins_12 12.9 sm "75 80 86 87 89 90 90a 100 101 103 120 121" ${raw})
add_sample(cubins_13 13.5 sm "75 80 87 88 90 100 110 120" ${raw})
add_sample(ptx_12 12.0 compute "75 80 86 90 90a" ${raw})
add_sample(ptx_13 13.5 compute "75 80" ${raw})
add_sample(ptx_for_120 12.9 compute "120" ${raw})
add_sample(zstd_12 12.9 sm "75 80 87 90 100 120" --compress-mode=size)
add_sample(concatenated_13 13.5 sm "75 80 87 90 100 110 120" --concat --compress-mode=size)
add_sample(clusters_12 12.9 sm "90 100 120" ${raw} -DWITH_CLUSTERS)
add_sample(clusters_13 13.5 sm "90 100 110 120" ${raw} -DWITH_CLUSTERS)
add_custom_target(kit_samples DEPENDS ${samples})

add_library(kit_questions_objects OBJECT
  asking.cpp calls.cpp images.cpp machine.cpp main.cpp questions.cpp samples.cpp shapes.cpp)
target_link_libraries(kit_questions_objects PUBLIC kit_headers)
cubinet_compile_in_batches(kit_questions_objects kit_headers)
