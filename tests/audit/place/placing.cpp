#include "placing.h"

#include <fmt/core.h>

#include "util/text.h"

namespace cubinet::test {

std::string job() { return built_path("tests/audit/place/job.fatbin"); }

std::map<std::string, std::string> GpuNode::labels() const {
  if (sm == 0) return {};
  std::map<std::string, std::string> all{{"nvidia.com/gpu.compute.major", std::to_string(sm / 10)},
                                         {"nvidia.com/gpu.compute.minor", std::to_string(sm % 10)},
                                         {"nvidia.com/gpu.memory", std::to_string(memory_mib)},
                                         {"nvidia.com/gpu.replicas", std::to_string(replicas)}};
  if (discovery != Discovery::without_old_labels)
    all["nvidia.com/cuda.driver.major"] = std::to_string(branch);
  if (discovery != Discovery::before_0_15) {
    all["nvidia.com/cuda.driver-version.major"] = std::to_string(branch);
    all["nvidia.com/gpu.sharing-strategy"] = replicas > 1 ? "time-slicing" : "none";
  }
  return all;
}

std::string node_list(const std::vector<GpuNode>& nodes) {
  std::vector<std::string> items;
  for (const GpuNode& node : nodes) {
    std::vector<std::string> labels;
    for (const auto& [key, value] : node.labels())
      labels.push_back(fmt::format(R"("{}": "{}")", key, value));
    items.push_back(fmt::format(
        R"({{"apiVersion": "v1", "kind": "Node", "metadata": {{"name": "{}", "labels": {{{}}}}},
  "status": {{"capacity": {{"cpu": "8", "memory": "64Gi", "pods": "110", "nvidia.com/gpu": "1"}}}}}})",
        node.name, join(labels, ", ")));
  }
  return R"({"apiVersion": "v1", "kind": "List", "items": [)" + join(items, ",\n") + "]}";
}

Outcome Placing::place(Arguments options) const {
  options.insert(options.begin(), {"place", job()});
  return cubinet(std::move(options));
}

JsonValue Placing::place_json(Arguments options) const {
  options.emplace_back("--json");
  return JsonValue::parse(place(std::move(options)).out);
}

}  // namespace cubinet::test
