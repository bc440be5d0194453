// The simulated driver's controls as C functions, for ctypes.
#include <csignal>

#include "simulator.h"

using namespace cubinet::sim;

extern "C" {

using Observer = void (*)(const char* kernel, int device, CUstream stream, const unsigned* grid,
                          const unsigned* block, const void* parameters, size_t size);

void sim_observe_launches(Observer observer) {
  set_executor([observer](const Launch& launch) {
    observer(launch.kernel.c_str(), launch.device, launch.stream, launch.grid.data(),
             launch.block.data(), launch.parameters.data(), launch.parameters.size());
  });
}

// As Ctrl-C would, while the caller is in the driver.
void sim_interrupt_launches() {
  set_executor([](const Launch&) { std::raise(SIGINT); });
}

bool sim_wait(size_t index, Wait* out) {
  const std::vector<Wait> all = waits();
  if (index < all.size()) *out = all[index];
  return index < all.size();
}

void sim_hold_up(CUstream stream, bool is_held) { hold_up(stream, is_held); }
void sim_fail_calls(const char* entry_point, CUresult error) { fail_calls(entry_point, error); }
uint64_t sim_calls(const char* entry_point) { return calls(entry_point); }
void sim_set_recording(bool on) { set_recording(on); }

}  // extern "C"
