#include "util/json.h"

#include <nlohmann/json.hpp>

#include "util/append.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::inline util {

Json parse_json(std::string_view text) try {
  if (trim(text).empty()) throw std::invalid_argument("it is empty");
  // Copying or printing a value recurses, and could exhaust the stack.
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 64) throw std::invalid_argument("it is nested too deeply");
    return true;
  });
} catch (const Json::exception& error) {
  throw std::invalid_argument(std::string(text_after(error.what(), "] ")));
}

Json parse_shallow_json(std::string_view text) {
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return depth < 8;
  };
  Json json = Json::parse(text, shallow, false);
  return json.is_discarded() ? Json() : json;
}

Json to_json(const Diagnostic& diagnostic) {
  Json json = {{"code", to_string(diagnostic.code)},
               {"severity", to_string(diagnostic.severity)},
               {"message", diagnostic.problem},
               {"notes", diagnostic.notes},
               {"help", diagnostic.helps}};
  if (!diagnostic.location.empty()) json["location"] = diagnostic.location;
  if (!diagnostic.output.empty()) json["output"] = diagnostic.output;
  return json;
}

Json to_json(const std::vector<Diagnostic>& diagnostics) {
  return transformed(diagnostics, [](const Diagnostic& each) { return to_json(each); });
}

std::string to_text(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

void print_json(const Json& fields) {
  Json document = {{"schema", 1}};
  document.update(fields);
  document.emplace("diagnostics", Json::array());
  print(to_text(document));
}

void print_json(const std::vector<Diagnostic>& diagnostics) {
  print_json(Json{{"diagnostics", to_json(diagnostics)}});
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace cubinet::inline util
