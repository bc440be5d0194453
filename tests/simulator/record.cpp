// Plays the machine that the GPU kit recorded. docs/gpu-kit.md describes the record.
//
// An answer steers the simulator only where `Machine` has a choice. The rest follow from its rules,
// and so they test those rules.
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "simulator.h"

namespace cubinet::sim {
namespace {

using Json = nlohmann::json;

constexpr int newest_format = 1;

bool says(const std::string& answer, const char* words) {
  return answer.find(words) != std::string::npos;
}

/// The first code in an answer such as "module: error 209 from cuModuleLoadData; library: ...".
CUresult result_in(const std::string& answer) {
  const std::string_view marker = "error ";
  const std::size_t at = answer.find(marker);
  if (at == std::string::npos) return CUDA_SUCCESS;
  const long code = std::strtol(answer.c_str() + at + marker.size(), nullptr, 10);
  if (code <= 0 || code > CUDA_ERROR_UNKNOWN)
    throw std::runtime_error("the answer `" + answer + "` has no error's number");
  return static_cast<CUresult>(code);
}

EagerRefusal eager_refusal_in(const std::string& answer) {
  if (says(answer, "cuLibraryLoadData")) return EagerRefusal::fails_the_load;
  return says(answer, "own GPU: runs") ? EagerRefusal::stays_local : EagerRefusal::fails_the_lookup;
}

void follow(const std::string& question, const std::string& answer, Machine& machine) {
  const auto succeeds = [&] { return result_in(answer) == CUDA_SUCCESS; };
  if (question == "stream-without-context") {
    machine.launches_need_current_context = !succeeds();
    if (!succeeds()) machine.launch_outside_context = result_in(answer);
  } else if (question == "unlike-gpus-eager") {
    machine.eager_refusal = eager_refusal_in(answer);
  } else if (question == "newer-major-cubin") {
    machine.newer_major_cubin = result_in(answer);
  } else if (question == "desktop-cubin-on-orin" || question == "old-name-cubin-on-thor") {
    machine.tegra_takes_related_cubins = succeeds();
  } else if (question == "concatenated-cubins") {
    machine.reads_concatenated_entries = succeeds();
  } else if (question == "forced-jit-on-bare-cubin") {
    machine.forced_jit_spares_bare_cubins = succeeds();
  } else if (question == "load-during-capture") {
    machine.loads_disturb_captures = !succeeds();
  } else if (question == "device-of-capturing-stream") {
    machine.device_of_capturing_stream = result_in(answer);
  } else if (question == "grid-limit-of-clusters") {
    machine.grid_limit_counts_blocks = !succeeds();
  } else if (question == "after-fork") {
    machine.after_fork = result_in(answer);
  }
}

Gpu recorded_gpu(const Json& device) {
  Gpu gpu{.sm = device.at("sm"), .name = device.at("name"), .memory = device.at("memory")};
  if (gpu.sm < 10 || gpu.sm > 999) throw std::runtime_error("a device's `sm` is out of range");
  for (const auto& [number, value] : device.at("attributes").items()) {
    if (number.empty() || number.size() > 4 ||
        number.find_first_not_of("0123456789") != std::string::npos)
      throw std::runtime_error("the attribute `" + number + "` is not a number");
    gpu.attributes[std::stoi(number)] = value;
  }
  return gpu;
}

Machine recorded_machine(const Json& record) {
  if (const int format = record.at("format"); format < 1 || format > newest_format)
    throw std::runtime_error("it has format " + std::to_string(format) +
                             ", and this release reads up to format " +
                             std::to_string(newest_format));
  const Json& driver = record.at("driver");
  if (driver.is_null()) throw std::runtime_error("its run found no driver");
  const int init_result = driver.at("init_result");
  if (init_result < 0 || init_result > CUDA_ERROR_UNKNOWN)
    throw std::runtime_error("`init_result` is out of range");

  Machine machine{.cuda = driver.at("cuda"), .init_error = static_cast<CUresult>(init_result)};
  for (const Json& device : record.at("devices")) machine.gpus.push_back(recorded_gpu(device));
  for (const auto& [question, entry] : record.at("answers").items())
    if (const Json& answer = entry.at("answer"); !answer.is_null())
      follow(question, answer, machine);
  return machine;
}

}  // namespace

Machine machine_from_record(const std::string& path) try {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("it cannot be opened");
  return recorded_machine(Json::parse(file));
} catch (const std::exception& error) {
  throw std::runtime_error("cannot replay `" + path + "`: " + error.what());
}

}  // namespace cubinet::sim

// Tells the kit that it is not on a card, whatever names a record gives the GPUs.
extern "C" const bool cubinet_simulated_driver = true;
