#include <map>
#include <nlohmann/json.hpp>

#include "audit/judge/groups.h"
#include "audit/report/results.h"
#include "fleet/pool_json.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr size_t most_kernels = 100;

Json to_json(const ModuleCounts& counts) {
  return {{"native", counts.native},
          {"jit", counts.jit},
          {"unknown", counts.unknown},
          {"unusable", counts.missing},
          {"other_generation", counts.other_generation},
          {"stub_kernels", counts.stub_kernels},
          {"guarded_stub_kernels", counts.guarded_stub_kernels},
          {"jit_bytes", counts.jit_bytes}};
}

Json bundle_choice_json(const Choice& choice) {
  const FoundModule& module = *choice.module;
  Json json{
      {"module", module.name}, {"verdict", to_string(choice.verdict)}, {"kernels", Json::array()}};
  for (const uint32_t kernel : choice.kernels)
    if (choice.verdict == Verdict::fails || choice.image->body_of(kernel) != Body::absent)
      json["kernels"].push_back(module.kernels[kernel].symbol);
  if (choice.verdict != Verdict::fails) {
    json["source"] = module.manifest->variants[choice.image->variant].source;
    json["target"] = to_string(choice.image->traits.target);
  }
  return json;
}

Json file_json(const FoundFile& file, const FileVerdict& judged) {
  ModuleCounts counts;
  counts.add(judged);
  std::map<std::string, size_t> chosen;
  Json choices = Json::array();
  for (const Choice& choice : judged.choices) {
    if (choice.verdict <= Verdict::jit) ++chosen[to_string(choice.image->traits.target)];
    if (choice.module->manifest) choices.push_back(bundle_choice_json(choice));
  }
  Json json{{"path", file.path()},
            {"verdict", to_string(judged.verdict)},
            {"counts", to_json(counts)},
            {"chosen", chosen}};
  if (judged.passed_over) json["passed_over"] = true;
  if (judged.view == View::consumer) json["view"] = "consumer";
  if (!judged.excuse.empty()) json["excuse"] = judged.excuse;
  if (!choices.empty()) json["choices"] = std::move(choices);
  return json;
}

Json judged_pool_json(const PoolResult& result, const Inventory& inventory) {
  const DeviceVerdict& judged = result.judged;
  Json json = fleet::pool_json(result.pool, {{"verdict", to_string(judged.verdict)},
                                             {"passes", result.passes},
                                             {"counts", to_json(count_modules(judged))}});
  add_least_driver(json, judged.least_cuda);
  for (size_t i = 0; i < inventory.files.size(); ++i)
    json["files"].push_back(file_json(inventory.files[i], judged.files[i]));
  return json;
}

std::vector<std::string> pool_names(const Finding& finding, const CheckResult& result) {
  return transformed(finding.pools, [&](size_t pool) { return result.pools[pool].pool.name; });
}

Json finding_json(const Finding& finding, const CheckResult& result, Length length) {
  Json json = to_json(finding.diagnostic);
  if (finding.file && finding.file->package) json["package"] = finding.file->package->label();
  if (!finding.pools.empty()) json["pools"] = pool_names(finding, result);
  if (!finding.verdict) return json;
  json["verdict"] = to_string(*finding.verdict);
  Json kernels = Json::array();
  size_t count = 0;
  for (const AffectedKernel& affected : finding.kernels) {
    if (!affected.kernel || (++count > most_kernels && length == Length::brief)) continue;
    kernels.push_back({{"symbol", affected.kernel->symbol}});
    if (affected.stub) kernels.back()["body"] = to_string(affected.stub->body);
  }
  json["kernel_count"] = count;
  json["kernels"] = std::move(kernels);
  return json;
}

Json needed_json(const NeededLibrary& needed, const Inventory& inventory) {
  constexpr std::string_view states[] = {"on_search_path", "elsewhere",   "outside",
                                         "missing",        "other_major", "too_old"};
  Json json{{"name", needed.name}, {"state", states[static_cast<size_t>(needed.state)]}};
  if (!needed.provider) return json;
  const FoundFile& provider = inventory.files[*needed.provider];
  json["path"] = provider.path();
  json["package"] = or_null(provider.package ? provider.package->label() : "");
  return json;
}

Json host_json(const FoundFile& file, const Inventory& inventory) {
  const HostNeeds& host = file.host;
  return {{"path", file.path()},
          {"package", or_null(file.package ? file.package->label() : "")},
          {"cpu", or_null(file.machine)},
          {"cuda_major", host.cuda_major == 0 ? Json() : Json(host.cuda_major)},
          {"compiles_with", or_null(host.compiler)},
          {"libraries",
           transformed(host.libraries, [&](auto& each) { return needed_json(each, inventory); })}};
}

Json package_json(const FileGroup& group, const CheckResult& result) {
  constexpr std::string_view sources[] = {"installed", "cached", "local", "only", "packed"};
  Json verdicts = Json::object();
  for (const PoolResult& pool : result.pools)
    verdicts[pool.pool.name] =
        to_string(judge_group(group, *result.inventory, pool.judged).verdict);
  return {{"name", group.package->name},
          {"version", group.package->version},
          {"source", sources[static_cast<size_t>(group.package->source)]},
          {"verdicts", std::move(verdicts)}};
}

}  // namespace

void add_least_driver(Json& json, Version cuda) {
  const std::optional<int> branch = cuda.known() ? first_branch_with(cuda) : std::nullopt;
  json["least_cuda"] = cuda.known() ? Json(to_string(cuda)) : Json();
  json["least_driver"] = or_null(branch);
}

Json check_json(const CheckResult& result, Length length) {
  Json json{{"passes", result.status == Exit::fine},
            {"pools", Json::array()},
            {"packages", Json::array()},
            {"files", Json::array()},
            {"diagnostics", Json::array()},
            {"accepted", result.accepted}};
  for (const PoolResult& pool : result.pools)
    json["pools"].push_back(judged_pool_json(pool, *result.inventory));
  for (const FileGroup& group : group_by_package(*result.inventory))
    if (group.package) json["packages"].push_back(package_json(group, result));
  for (const FoundFile& file : result.inventory->files)
    json["files"].push_back(host_json(file, *result.inventory));
  for (const Finding& finding : result.findings)
    json["diagnostics"].push_back(finding_json(finding, result, length));
  return json;
}

}  // namespace cubinet::audit
