// SARIF 2.1.0, with the members that GitHub's code scanning requires beyond the standard's.

#include <nlohmann/json.hpp>

#include "audit/report/report.h"
#include "util/files.h"
#include "util/hash.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// GitHub refuses a run with more.
constexpr size_t most_results = 25'000;

// GitHub takes a path from the checkout's root, which is where a job's steps run.
std::string uri_of(std::string path) {
  if (const std::string here = (working_folder() / "").string();
      here != "/" && path.starts_with(here))
    path.erase(0, here.size());
  while (path.starts_with("./")) path.erase(0, 2);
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

Json rule_json(const Diagnostic& page) {
  const auto sentence = [](const std::string& clause) {
    const std::string start = clause.starts_with("cubinet") ? "c" : uppercase(clause.substr(0, 1));
    return Json{{"text", start + clause.substr(start.size()) + '.'}};
  };
  return {{"id", to_string(page.code)},
          {"shortDescription", sentence(page.problem.substr(0, page.problem.find_first_of(";:")))},
          {"fullDescription", sentence(page.problem)},
          {"help", sentence(join(page.helps, "; "))}};
}

// A binary has no lines, but a result must have them.
Json location_json(const FoundFile& file) {
  Json json;
  json["physicalLocation"] = {
      {"artifactLocation", {{"uri", uri_of(file.trail[0])}}},
      {"region", {{"startLine", 1}, {"startColumn", 1}, {"endLine", 1}, {"endColumn", 1}}}};
  return json;
}

}  // namespace

Json to_sarif(const Report& report, std::string_view tool_version,
              const std::function<Diagnostic(Code)>& explain) {
  std::set<Code> codes;
  std::map<std::string, size_t> uses;
  Json results = Json::array();
  Json notifications = Json::array();
  const auto message = [](const Diagnostic& diagnostic) {
    return Json{{"level", to_string(diagnostic.severity)},
                {"message", {{"text", sarif_text(diagnostic)}}}};
  };
  size_t left_out = 0;
  for (const auto& [diagnostic, file, identity, kernels] : report.entries) {
    if (!file) {
      notifications.push_back(message(diagnostic));
    } else if (results.size() == most_results) {
      ++left_out;
    } else {
      codes.insert(diagnostic.code);
      Json& result = results.emplace_back(message(diagnostic));
      result["ruleId"] = to_string(diagnostic.code);
      result["locations"][0] = location_json(*file);
      const std::string hash = Hasher()
                                   .add(to_string(diagnostic.code))
                                   .add(identity.at(0))
                                   .add(std::vector(identity.begin() + 1, identity.end()))
                                   .finish()
                                   .hex();
      result["partialFingerprints"] = {
          {"finding/v1", hash},
          {"primaryLocationLineHash", fmt::format("{}:{}", hash.substr(0, 16), ++uses[hash])}};
    }
  }
  if (left_out != 0)
    notifications.push_back(message(
        as_warning({.problem = fmt::format("left out the {} least grave findings", left_out)})));

  Json run;
  run["tool"]["driver"] = {
      {"name", "cubinet"}, {"version", tool_version}, {"rules", Json::array()}};
  for (const Code code : codes) run["tool"]["driver"]["rules"].push_back(rule_json(explain(code)));
  run["invocations"][0] = {{"executionSuccessful", report.status != Exit::bad_input},
                           {"toolExecutionNotifications", std::move(notifications)}};
  run["results"] = std::move(results);
  return {{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({run})}};
}

}  // namespace cubinet::audit
