#include "diagnose/machine/machine_info.h"

#include <algorithm>
#include <cctype>

#include "diagnose/codes.h"
#include "fleet/plan/plan.h"
#include "fleet/products.h"
#include "toolkit/installed.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

// A fleet names a driver by its branch, from which the CUDA level follows. That must be
// the level that the library reported, whatever its file or the kernel module is called.
std::string driver_text_of(const MachineInfo& machine) {
  const Version cuda = machine.driver.cuda;
  const auto has_that_level = [&](const Driver& driver) {
    return driver.cuda == cuda ||
           (cuda > newest_known_cuda() && driver.cuda < cuda && cuda <= driver.cuda_limit);
  };
  for (const std::string& text :
       {machine.copies.empty() ? "" : machine.copies[0].version, machine.kernel_module})
    if (const auto driver = parse_driver(text); driver && has_that_level(*driver)) return text;
  // For a level beyond the table, the newest branch in it errs on the safe side.
  return std::to_string(first_branch_with(std::min(cuda, newest_known_cuda())).value_or(0));
}

// A bare TOML key: `h100-80gb-hbm3`.
std::string pool_name(const DetectedGpu& gpu) {
  std::string name = lowercase(gpu.name);
  std::ranges::replace_if(name, [](char c) { return !is_alphanumeric(c); }, ' ');
  std::vector<std::string_view> words = split(name, " ");
  std::erase(words, "nvidia");
  return words.empty() ? "gpu" : join({words.begin(), words.end()}, "-");
}

std::vector<fleet::Pool> pools_of(const MachineInfo& machine) {
  fleet::Fleet fleet;
  std::vector<std::pair<std::string, int>> seen;
  for (const DetectedGpu& gpu : machine.driver.gpus) {
    const std::pair kind(gpu.name, gpu.device.sm);
    if (std::ranges::count(seen, kind) != 0) continue;
    seen.push_back(kind);
    const auto product = fleet::find_product(gpu.name);
    const bool is_known = product && product->sm == gpu.device.sm;
    fleet::add_pool(fleet, {.name = pool_name(gpu),
                            .gpu = is_known ? product->name : fmt::format("sm_{}", gpu.device.sm),
                            .sm = gpu.device.sm,
                            .driver = gpu.device.driver,
                            .driver_text = driver_text_of(machine)});
  }
  return fleet.pools;
}

void add_driver_findings(MachineInfo& machine) {
  const DriverCopy* loaded =
      !machine.copies.empty() && machine.copies[0].loaded ? machine.copies.data() : nullptr;
  if (machine.driver.problem) {
    Diagnostic problem = *machine.driver.problem;
    if (problem.code == code::no_device ||
        (problem.code == code::no_driver && contains(problem.problem, "libcuda.so.1: cannot open")))
      problem.severity = Severity::warning;
    for (const DriverCopy& copy : machine.copies)
      if (!copy.loaded && copy.kind == DriverCopy::Kind::driver)
        problem.notes.push_back(fmt::format("`{}` is there, but not loaded", copy.path));
    if (problem.code == code::driver_mismatch && !machine.kernel_module.empty())
      problem.notes.push_back("the kernel module is " + machine.kernel_module);
    machine.diagnostics.push_back(std::move(problem));
  }
  if (loaded && loaded->kind == DriverCopy::Kind::compatibility)
    machine.diagnostics.push_back(as_note(
        {.code = code::compat_driver,
         .problem = fmt::format("`{}` is a forward-compatibility driver", loaded->path),
         .notes = {"a program without that folder on its library path gets the host's driver"}}));
}

// Whether the default toolkit builds for the GPUs here is the planner's question.
void add_toolkit_findings(MachineInfo& machine) {
  if (machine.pools.empty() || machine.toolkits.empty() || !machine.toolkits[0].is_default) return;
  const toolkit::Toolkit& toolkit = machine.toolkits[0].toolkit;
  try {
    fleet::make_plan({machine.pools}, toolkit, {});
  } catch (const Error& error) {
    for (Diagnostic diagnostic : error.diagnostics()) {
      diagnostic.severity = std::max(diagnostic.severity, Severity::warning);
      machine.diagnostics.push_back(std::move(diagnostic));
    }
    return;
  }
  const Device device = machine.pools[0].device();
  const ImageTraits ptx = toolkit.traits({ImageKind::ptx, device.sm}, Compression::none);
  if (judge(ptx, device).reason == Reason::ptx_too_new)
    machine.diagnostics.push_back(
        as_note({.code = code::ptx_too_new,
                 .problem = fmt::format("this driver cannot compile PTX from CUDA {}; it needs {}",
                                        toolkit.version, describe_driver_for(toolkit.version)),
                 .helps = {"build machine code for every GPU here; that does run"}}));
}

}  // namespace

MachineInfo examine_machine(const std::optional<fs::path>& nvcc, std::chrono::seconds timeout) {
  MachineInfo machine{.driver = probe_driver(timeout),
                      .searched = library_search_path(),
                      .kernel_module = kernel_module_version(),
                      .variables = variables_that_matter()};
  machine.toolkits = find_toolkits(nvcc, machine.diagnostics);
  std::vector<fs::path> roots = toolkit::toolkit_roots();
  for (const InstalledToolkit& installed : machine.toolkits)
    roots.push_back(installed.toolkit.bin.parent_path());
  machine.copies = find_driver_copies(machine.driver.library, roots);
  // The stub gives itself away wherever it is kept.
  if (machine.driver.problem && machine.driver.problem->code == code::stub_driver)
    for (DriverCopy& copy : machine.copies)
      if (copy.loaded) copy.kind = DriverCopy::Kind::stub;
  machine.pools = pools_of(machine);

  add_driver_findings(machine);
  add_toolkit_findings(machine);
  std::ranges::move(doubtful_variables(machine.toolkits, machine.driver.gpus),
                    std::back_inserter(machine.diagnostics));
  return machine;
}

}  // namespace cubinet::diagnose
