cubinet_add_bundle(python_ops CONFIG cubinet.toml NO_SCAN)

add_library(simulator_controls MODULE controls.cpp)
target_link_libraries(simulator_controls PRIVATE cubinet_simulator)

# It is preloaded, in front of the one that comes with PyTorch.
add_library(cuda_runtime_for_torch MODULE
  cuda_runtime_for_torch.cpp ../gpu/simulated/cuda_runtime.cpp)
target_link_libraries(cuda_runtime_for_torch PRIVATE cubinet_simulator)

add_custom_target(python_rig)
add_dependencies(python_rig cuda_runtime_for_torch python_ops simulator_controls)

cubinet_add_test(python_test runtime SOURCES python_test.cpp LIBRARIES cubinet_testing)
add_dependencies(python_test cubinet cubinet_python python_rig)
target_compile_definitions(python_test PRIVATE "NUMPY_DIR=\"${CUBINET_TEST_PARTS}/numpy\"")
