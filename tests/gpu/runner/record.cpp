#include "runner/record.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "runner/anonymous.h"
#include "util/text.h"

namespace cubinet::kit {
namespace {

constexpr int format_number = 1;
constexpr size_t most_lines = 100;  // of a step's checks, and of its prose

double in_hundredths(Seconds time) { return std::round(time.count() * 100) / 100; }

// Among findings, only a `why` can quote another program. The rest must stay as it is, even if the
// host is named after its GPU.
void make_reasons_anonymous(Json& findings) {
  if (!findings.is_object()) return;
  for (const auto& [key, value] : findings.items()) {
    if (key == "why" && value.is_string()) value = anonymous(value.get<std::string>());
    make_reasons_anonymous(value);
  }
}

Json entry_for(const Result& result) {
  Json entry = {{"name", result.name},
                {"status", to_string(result.status)},
                {"seconds", in_hundredths(result.duration)}};
  if (!result.why.empty()) entry["why"] = anonymous(result.why);
  for (const Check& check : result.checks | std::views::take(most_lines))
    entry["checks"].push_back(
        {{"status", to_string(check.status)}, {"text", anonymous(check.text)}});
  // Only a fault needs explaining, and the last words explain it best.
  if (result.is_good()) return entry;
  const size_t dropped = result.prose.size() - std::min(result.prose.size(), most_lines);
  for (const std::string& line : result.prose | std::views::drop(dropped))
    entry["output"].push_back(anonymous(line));
  return entry;
}

}  // namespace

Record::Record(fs::path path, Seconds budget)
    : path_(std::move(path)),
      budget_(budget),
      findings_({{"simulated", nullptr},
                 {"driver", nullptr},
                 {"devices", Json::array()},
                 {"answers", Json::object()},
                 {"timings", Json::object()},
                 {"sweep", Json::object()}}) {}

void Record::add(Result& result) {
  for (const std::string& line : result.findings) {
    Json findings = parse_shallow_json(line);
    make_reasons_anonymous(findings);
    if (findings.is_object()) {
      findings_.update(findings, /*merge_objects=*/true);
    } else if (result.is_good()) {
      result.status = Status::failed;
      result.why = "its findings are not a JSON object";
    }
  }
  steps_.push_back(entry_for(result));
}

Json Record::ranked_sweep() const {
  Json sweep = Json::object();
  for (const auto& [problem, settings] : findings_.at("sweep").items()) {
    std::vector<Json> ranked;
    for (const auto& [setting, timing] : settings.items())
      ranked.emplace_back(Json{{"setting", setting}}).update(timing);
    std::ranges::sort(ranked, {}, [](const Json& each) { return each.value("ms", HUGE_VAL); });
    sweep[problem] = ranked;
  }
  return sweep;
}

void Record::save(const std::vector<std::string>& waiting, Seconds elapsed) const {
  Json record = {{"format", format_number},
                 {"cubinet", CUBINET_VERSION},
                 {"finished", waiting.empty()},
                 {"seconds", in_hundredths(elapsed)},
                 {"budget", budget_.count()}};
  if (is_simulated()) record["note"] = "From the simulated driver. Nothing here ran on a GPU.";
  record.update(findings_);
  record["sweep"] = ranked_sweep();
  record["steps"] = steps_;
  for (const std::string& name : waiting)
    record["steps"].push_back(entry_for({.name = name, .why = "the run was cut off"}));
  write_file(path_, to_text(record));
}

}  // namespace cubinet::kit
