#include "diagnose/machine/doctor_report.h"

#include <nlohmann/json.hpp>

#include "util/append.h"
#include "util/json.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

std::string_view word_for(Fit fit) {
  constexpr std::string_view words[] = {"yes", "unknown", "no"};
  return words[static_cast<size_t>(fit)];
}

Table::Cell cell_for(Fit fit) {
  constexpr Style styles[] = {Style::good, Style::doubtful, Style::bad};
  return {word_for(fit), styles[static_cast<size_t>(fit)]};
}

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::vector<std::string> searched_by(const MachineInfo& machine) {
  return {machine.searched.begin(), machine.searched.end()};
}

std::string toolkits_text(const MachineInfo& machine) {
  if (machine.toolkits.empty()) return "Toolkits: none\n";
  Table table({"Toolkit", "nvcc", "Targets", "Host compiler", "Fits", "Newest allowed"});
  for (const auto& [toolkit, host, is_default] : machine.toolkits) {
    const auto limits = transformed(
        host.limits, [](auto& limit) { return fmt::format("{} {}", limit.family, limit.newest); });
    table.add({toolkit.full_version + (is_default ? " (default)" : ""), toolkit.nvcc.string(),
               fmt::format("sm_{} to sm_{}", toolkit.targets.front().sm, toolkit.targets.back().sm),
               or_dash(describe(host.compiler)), cell_for(host.fit), or_dash(join(limits, ", "))});
  }
  return table.render();
}

std::string driver_text(const MachineInfo& machine) {
  const DriverProbe& driver = machine.driver;
  std::string text =
      fmt::format("Driver: {}{}\nKernel module: {}\nLooked in: {}\n",
                  driver.library.empty() ? "none loads" : printable(driver.library.native()),
                  driver.cuda.known() ? ", for CUDA " + to_string(driver.cuda) : "",
                  machine.kernel_module.empty() ? "none seen" : printable(machine.kernel_module),
                  printable(join(searched_by(machine), ", ")));
  if (machine.copies.empty()) return text;
  Table table({"libcuda", "Kind", "Version", "Loaded"});
  for (const DriverCopy& copy : machine.copies)
    table.add({copy.path.string(), to_string(copy.kind), or_dash(copy.version),
               copy.loaded ? "yes" : "no"});
  return text + '\n' + table.render();
}

std::string gpus_text(const MachineInfo& machine) {
  if (machine.driver.gpus.empty()) return "GPUs: none seen\n";
  Table table({"GPU", "Name", "Target"});
  int ordinal = 0;
  for (const DetectedGpu& gpu : machine.driver.gpus)
    table.add({std::to_string(ordinal++), gpu.name, fmt::format("sm_{}", gpu.device.sm)});
  return table.render();
}

std::string variables_text(const MachineInfo& machine) {
  if (machine.variables.empty()) return "Variables: none that matter are set\n";
  Table table({"Variable", "Effect", "Value"});
  for (const auto& [name, value, effect] : machine.variables)
    table.add({name, effect, value.empty() ? "(empty)" : value});
  return table.render();
}

Json toolkit_json(const InstalledToolkit& installed) {
  const auto& [toolkit, host, is_default] = installed;
  Json json{{"nvcc", toolkit.nvcc.string()},
            {"version", toolkit.full_version},
            {"default", is_default},
            {"host_compiler",
             {{"path", or_null(host.compiler.path)},
              {"family", or_null(host.compiler.family)},
              {"major", host.compiler.major != 0 ? Json(host.compiler.major) : Json()},
              {"fits", word_for(host.fit)},
              {"newest_allowed", Json::object()}}}};
  for (const auto& [family, newest] : host.limits)
    json["host_compiler"]["newest_allowed"][family] = newest;
  for (const Target& target : toolkit.targets) json["targets"].push_back(to_string(target));
  return json;
}

Json driver_json(const MachineInfo& machine) {
  const DriverProbe& driver = machine.driver;
  Json json{{"library", or_null(driver.library)},
            {"cuda", or_null(driver.cuda.known() ? to_string(driver.cuda) : "")},
            {"kernel_module", or_null(machine.kernel_module)},
            {"searched", searched_by(machine)},
            {"copies", Json::array()}};
  for (const DriverCopy& copy : machine.copies)
    json["copies"].push_back({{"path", copy.path.string()},
                              {"kind", to_string(copy.kind)},
                              {"version", or_null(copy.version)},
                              {"loaded", copy.loaded}});
  return json;
}

}  // namespace

std::string machine_text(const MachineInfo& machine) {
  return join(
      {toolkits_text(machine), driver_text(machine), gpus_text(machine), variables_text(machine)},
      "\n");
}

std::string verdicts_text(const MachineInfo& machine, const std::vector<LocalVerdict>& files) {
  Table table({"File", "Runs here", "Verdicts"});
  for (const LocalVerdict& file : files) {
    std::vector<std::string> verdicts;
    verdicts.reserve(file.verdicts.size());
    for (size_t i = 0; i < file.verdicts.size(); ++i)
      verdicts.push_back(fmt::format("{} on {}", file.verdicts[i], machine.pools[i].gpu));
    table.add({file.path, cell_for(file.runs),
               verdicts.empty() ? "no GPU to judge it for" : join(verdicts, ", ")});
  }
  return table.render();
}

void print_doctor_json(const MachineInfo& machine, const std::vector<LocalVerdict>& files,
                       const std::vector<Diagnostic>& diagnostics) {
  Json json{{"toolkits", transformed(machine.toolkits, toolkit_json)},
            {"driver", driver_json(machine)},
            {"gpus", Json::array()},
            {"variables", Json::object()},
            {"files", Json::array()},
            {"diagnostics", to_json(diagnostics)}};

  for (const DetectedGpu& gpu : machine.driver.gpus)
    json["gpus"].push_back({{"name", gpu.name}, {"sm", gpu.device.sm}});
  for (const SetVariable& variable : machine.variables)
    json["variables"][variable.name] = variable.value;
  for (const LocalVerdict& file : files) {
    Json pools = Json::array();
    for (size_t i = 0; i < file.verdicts.size(); ++i)
      pools.push_back({{"name", machine.pools[i].name}, {"verdict", to_string(file.verdicts[i])}});
    json["files"].push_back({{"path", file.path}, {"runs", word_for(file.runs)}, {"pools", pools}});
  }
  print_json(json);
}

}  // namespace cubinet::diagnose
