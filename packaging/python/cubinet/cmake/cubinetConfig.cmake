# scikit-build-core points CMake at this Python package. The real one is under the environment's
# prefix, which is three folders above site-packages, or is the folder of `pip install --target`.
foreach(_cubinet_prefix IN ITEMS ../.. ../../../../..)
  include("${CMAKE_CURRENT_LIST_DIR}/${_cubinet_prefix}/share/cmake/cubinet/cubinetConfig.cmake"
    OPTIONAL RESULT_VARIABLE _cubinet_config)
  if(_cubinet_config)
    return()
  endif()
endforeach()
set(cubinet_FOUND FALSE)
set(cubinet_NOT_FOUND_MESSAGE "the wheel's share/cmake folder is missing; install cubinet again")
