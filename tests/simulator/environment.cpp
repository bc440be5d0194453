#include "environment.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

namespace cubinet::sim {
namespace {

std::string_view variable(const char* name, std::string_view otherwise = "") {
  const char* value = std::getenv(name);
  return value ? value : otherwise;
}

/// Takes from `text` what comes before the next `separator`.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view item = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(item.size() + 1, text.size()));
  return item;
}

/// Negative unless `text` is a whole number.
int number(std::string_view text) {
  int value = -1;
  const char* end = text.end();
  return std::from_chars(text.begin(), end, value).ptr == end ? value : -1;
}

Machine broken_machine(const char* name, const char* example) {
  std::fprintf(stderr, "simulated driver: cannot read %s; write it like %s\n", name, example);
  return {.init_error = CUDA_ERROR_UNKNOWN};
}

Machine replayed_machine(const std::string& record) {
  try {
    return machine_from_record(record);
  } catch (const std::runtime_error& error) {
    std::fprintf(stderr, "simulated driver: %s\n", error.what());
    return {.init_error = CUDA_ERROR_UNKNOWN};
  }
}

}  // namespace

Machine machine_from_environment() {
  const std::string record(variable("CUBINET_SIM_RECORD"));
  Machine machine = record.empty() ? Machine{.gpus = {Gpu{}}} : replayed_machine(record);
  machine.ptxas = variable("CUBINET_SIM_PTXAS");
  machine.trace_file = variable("CUBINET_SIM_TRACE");

  if (std::getenv("CUBINET_SIM_GPUS")) machine.gpus.clear();
  for (std::string_view list = variable("CUBINET_SIM_GPUS"); !list.empty();) {
    std::string_view item = take(list, ',');
    const int major = number(take(item, '.'));
    const int minor = number(take(item, '='));
    if (major < 1 || major > 99 || minor < 0 || minor > 9)
      return broken_machine("CUBINET_SIM_GPUS", "8.0,9.0=Some Name");
    machine.gpus.push_back({major * 10 + minor, std::string(item)});
  }

  if (const auto level = variable("CUBINET_SIM_CUDA"); !level.empty()) machine.cuda = number(level);
  if (machine.cuda < 10000) return broken_machine("CUBINET_SIM_CUDA", "12040");

  const int error = number(variable("CUBINET_SIM_INIT_ERROR", "0"));
  if (error < 0 || error > CUDA_ERROR_UNKNOWN)
    return broken_machine("CUBINET_SIM_INIT_ERROR", "803");
  if (error != 0) machine.init_error = static_cast<CUresult>(error);
  return machine;
}

LoadPolicy load_policy_from_environment() {
  const std::string_view loading = variable("CUDA_MODULE_LOADING");
  return {.eager = loading == "EAGER",
          .eager_data = loading == "EAGER" || variable("CUDA_MODULE_DATA_LOADING") == "EAGER",
          .force_jit = variable("CUDA_FORCE_PTX_JIT", variable("CUDA_FORCE_JIT")) == "1",
          .disable_jit = variable("CUDA_DISABLE_PTX_JIT", variable("CUDA_DISABLE_JIT")) == "1"};
}

std::vector<int> visible_slots(int count) {
  std::vector<int> slots;
  const char* value = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!value) {
    slots.resize(count);
    std::iota(slots.begin(), slots.end(), 0);
    return slots;
  }
  for (std::string_view list = value; !list.empty();) {
    const int slot = number(take(list, ','));
    if (slot < 0 || slot >= count) break;  // an invalid index hides all that follow it
    slots.push_back(slot);
  }
  return slots;
}

}  // namespace cubinet::sim
