
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>

#include "audit/judge/stable_names.h"
#include "audit/report/results.h"
#include "fleet/pool_json.h"
#include "util/append.h"
#include "util/hash.h"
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
  if (!choices.empty()) json["choices"] = std::move(choices);
  return json;
}

Json judged_pool_json(const PoolResult& result, const Inventory& inventory) {
  const auto& [pool, judged, passes] = result;
  Json json = fleet::pool_json(pool, {{"verdict", to_string(judged.verdict)},
                                      {"passes", passes},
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
  if (!finding.verdict) return json;
  json["verdict"] = to_string(*finding.verdict);
  json["pools"] = pool_names(finding, result);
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

std::string uri_of(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path)
    uri += is_alphanumeric(c, "/-._~") ? std::string(1, c)
                                       : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return uri;
}

// In a SARIF message, square brackets make a link and braces a placeholder.
std::string sarif_text(const Diagnostic& diagnostic) {
  std::string text = printable(diagnostic.problem);
  if (!diagnostic.location.empty()) text += "\nin " + printable(diagnostic.location);
  for (const std::string& note : diagnostic.notes) text += "\nnote: " + printable(note);
  for (const std::string& help : diagnostic.helps) text += "\nhelp: " + printable(help);
  for (const auto& [from, to] :
       {std::pair("\\", "\\\\"), {"[", "\\["}, {"]", "\\]"}, {"{", "{{"}, {"}", "}}"}})
    text = replace_all(text, from, to);
  return text;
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
            {"diagnostics", Json::array()},
            {"accepted", result.accepted}};
  for (const PoolResult& pool : result.pools)
    json["pools"].push_back(judged_pool_json(pool, *result.inventory));
  for (const Finding& finding : result.findings)
    json["diagnostics"].push_back(finding_json(finding, result, length));
  return json;
}

Json check_sarif(const CheckResult& result, std::string_view tool_version) {
  const StableNames names = stable_names(*result.inventory);
  std::set<std::string> codes;
  Json results = Json::array();
  Json notifications = Json::array();
  for (const Finding& finding : result.findings) {
    Json entry{{"level", to_string(finding.diagnostic.severity)},
               {"message", {{"text", sarif_text(finding.diagnostic)}}}};
    if (!finding.file) {
      notifications.push_back(std::move(entry));
      continue;
    }
    const std::string code = to_string(finding.code);
    codes.insert(code);
    entry["ruleId"] = code;
    entry["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] =
        uri_of(finding.file->trail[0]);
    entry["partialFingerprints"]["finding/v1"] = Hasher()
                                                     .add(code)
                                                     .add(names.at(finding.file)[0])
                                                     .add(pool_names(finding, result))
                                                     .finish()
                                                     .hex();
    results.push_back(std::move(entry));
  }

  Json run;
  run["tool"]["driver"] = {
      {"name", "cubinet"}, {"version", tool_version}, {"rules", Json::array()}};
  for (const std::string& code : codes) run["tool"]["driver"]["rules"].push_back({{"id", code}});
  run["invocations"][0] = {{"executionSuccessful", result.status != Exit::bad_input},
                           {"toolExecutionNotifications", std::move(notifications)}};
  run["results"] = std::move(results);
  return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({run})}};
}

}  // namespace cubinet::audit
