#include "audit/baseline.h"

#include <nlohmann/json.hpp>

#include "audit/stable_names.h"
#include "formats/demangle.h"
#include "support/hash.h"
#include "support/json.h"
#include "support/text.h"

namespace cubinet {

Baseline Baseline::read(const fs::path& path) {
  const auto refuse = [&](const std::string& cause) {
    return Error({.code = Code::bad_baseline,
                  .problem = "`" + path.string() + "` is not a baseline that this release reads",
                  .notes = {cause},
                  .helps = {"write one with `cubinet check --write-baseline FILE`"}});
  };
  Baseline baseline;
  try {
    const auto shallow = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth > 8) throw refuse("it is nested too deeply");
      return true;
    };
    const Json json = Json::parse(read_file(path), shallow);
    if (json.at("schema") != 1) throw refuse("its `schema` is not 1");
    for (const Json& group : json.at("accepted").get_ref<const Json::array_t&>())
      for (const Json& entry : group.at("entries").get_ref<const Json::array_t&>())
        baseline.add({group.at("code"), group.at("file"), group.at("gpu")}, entry);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw refuse(std::string(message.substr(message.find(' ') + 1)));
  }
  return baseline;
}

std::string Baseline::kernel_entry(std::string_view symbol) {
  return printable(brief_name(symbol)) + " " + digest_of(stable_symbol(symbol)).hex().substr(0, 12);
}

bool Baseline::contains(const Scope& scope, const std::string& entry) const {
  const auto found = entries_.find(scope);
  return found != entries_.end() && found->second.contains(entry);
}

size_t Baseline::size() const {
  size_t count = 0;
  for (const auto& [scope, entries] : entries_) count += entries.size();
  return count;
}

std::string Baseline::text() const {
  Json groups = Json::array();
  for (const auto& [scope, entries] : entries_)
    groups.push_back(
        {{"code", scope.code}, {"file", scope.file}, {"gpu", scope.gpu}, {"entries", entries}});
  return to_text(Json{{"schema", 1}, {"accepted", groups}});
}

}  // namespace cubinet
