#include "questions/machine.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

namespace cubinet::kit {
namespace {

// Well past cuda.h's last, since the driver may be newer than the kit.
constexpr int attribute_count = 512;

// The library's own file is named for its release, which a compatibility package changes.
Findings library_release() {
  Dl_info library{};
  dladdr(driver_symbol("cuInit"), &library);
  const std::string name = std::filesystem::canonical(library.dli_fname).filename();
  const std::string_view stem = "libcuda.so.";
  const bool has_release = name.starts_with(stem) && name.size() >= stem.size() + 4;
  return has_release ? Findings(name.substr(stem.size())) : Findings();
}

Findings module_release() {
  std::string release;
  const bool is_known = !is_simulated() && std::ifstream("/sys/module/nvidia/version") >> release;
  return is_known ? Findings(release) : Findings();
}

Findings describe_device(int device) {
  size_t memory = 0;
  MUST(cuDeviceTotalMem, &memory, device);
  Findings attributes = Findings::object();
  for (int number = 1, value = 0; number < attribute_count; ++number)
    if (driver_function<CUresult(int*, int, CUdevice)>("cuDeviceGetAttribute")(
            &value, number, device) == CUDA_SUCCESS)
      attributes[std::to_string(number)] = value;
  return {{"name", name_of(device)},
          {"sm", sm_of(device)},
          {"memory", memory},
          {"attributes", attributes}};
}

// Empty if the program is missing or fails.
std::string output_of(std::vector<const char*> command) {
  command.push_back(nullptr);
  const int output = memfd_create("output", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  pid_t child = 0;
  int status = -1;
  if (posix_spawnp(&child, command[0], &actions, nullptr, const_cast<char**>(command.data()),
                   environ) == 0)
    waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&actions);

  std::string text(4096, '\0');
  text.resize(status == 0 ? std::max<ssize_t>(0, pread(output, text.data(), text.size(), 0)) : 0);
  close(output);
  return text;
}

}  // namespace

Findings describe_driver() {
  return {{"simulated", is_simulated()},
          {"driver",
           {{"cuda", cuda_level()},
            {"library", library_release()},
            {"kernel_module", module_release()},
            {"init_result", static_cast<int>(DRIVER(cuInit)(0))}}}};
}

Findings describe_devices() {
  int count = 0;
  if (DRIVER(cuInit)(0) != CUDA_ERROR_NO_DEVICE) {
    MUST(cuInit, 0);
    MUST(cuDeviceGetCount, &count);
  }
  if (count == 0) throw std::runtime_error("the driver finds no GPU");
  Findings devices = Findings::array();
  for (int device = 0; device < count; ++device) devices.push_back(describe_device(device));
  return {{"devices", devices}};
}

Answer ask::compute_capability() {
  MUST(cuInit, 0);
  return name_of(0) + " is sm_" + std::to_string(sm_of(0));
}

Answer ask::multiprocessor_limits() {
  MUST(cuInit, 0);
  return std::to_string(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)) +
         " bytes, " +
         std::to_string(attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)) + " threads";
}

Answer ask::nvidia_smi() {
  if (is_simulated()) throw Skipped("nvidia-smi does not see the simulated driver");
  Answer table = output_of(
      {"nvidia-smi", "--query-gpu=name,compute_cap,driver_version,memory.total", "--format=csv"});
  if (table.empty()) throw Skipped("nvidia-smi is missing, or refuses the query");
  return table;
}

}  // namespace cubinet::kit
