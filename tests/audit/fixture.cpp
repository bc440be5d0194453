#include "fixture.h"

namespace cubinet::test {

std::string sample(const std::string& name) { return built_path("tests/audit/samples/" + name); }

void Audit::copy(const std::string& sample_name, const fs::path& to) const {
  write(to, read_file(sample(sample_name)));
}

Outcome Audit::check(Arguments arguments) const {
  arguments.insert(arguments.begin(), "check");
  return cubinet(std::move(arguments));
}

JsonValue Audit::check_json(Arguments arguments) const {
  arguments.emplace_back("--json");
  return JsonValue::parse(check(std::move(arguments)).out);
}

std::string Audit::verdict(const std::string& input, const std::string& gpu) const {
  const Outcome outcome = check({input, "--gpu", gpu, "--json"});
  if (outcome.status > 1) return outcome.err;
  return JsonValue::parse(outcome.out)["pools"].items().at(0)["verdict"].text();
}

Arguments Audit::paths_in(const std::string& input) const {
  const JsonValue report = JsonValue::parse(cubinet({"inspect", input, "--json"}).out);
  Arguments paths;
  for (const JsonValue& file : report["files"].items()) paths.push_back(file["path"].text());
  return paths;
}

Arguments Audit::codes_in(const JsonValue& report) {
  Arguments codes;
  for (const JsonValue& diagnostic : report["diagnostics"].items())
    codes.push_back(diagnostic["code"].text());
  return codes;
}

}  // namespace cubinet::test
