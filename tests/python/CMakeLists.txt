find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
cubinet_add_bundle(python_ops CONFIG cubinet.toml NO_SCAN)

add_library(simulator_controls MODULE controls.cpp)
target_link_libraries(simulator_controls PRIVATE cubinet_simulator)

# It is preloaded, in front of the one that comes with PyTorch.
add_library(cuda_runtime_for_torch MODULE
  cuda_runtime_for_torch.cpp ../gpu/simulated/cuda_runtime.cpp)
target_link_libraries(cuda_runtime_for_torch PRIVATE cubinet_simulator)
