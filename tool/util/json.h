// Reading and writing JSON. Headers need only this file; sources add <nlohmann/json.hpp>.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "util/diagnostic.h"

namespace cubinet::inline util {

using Json = nlohmann::ordered_json;

// Throws std::invalid_argument with a clause that says what is wrong.
Json parse_json(std::string_view text);

// For other programs' metadata. Gives null for anything but JSON, and drops what is nested deeply.
Json parse_shallow_json(std::string_view text);

Json to_json(const Diagnostic& diagnostic);
Json to_json(const std::vector<Diagnostic>& diagnostics);

// Null for empty text, or no number.
Json or_null(const std::string& text);
template <typename Number, typename Result = Json>  // Json is incomplete here
Result or_null(const std::optional<Number>& number) {
  return number ? Result(*number) : Result();
}

// Indented, with a final newline. Invalid UTF-8 in a name becomes U+FFFD.
std::string to_text(const Json& json);

// Prints a command's one object: `"schema": 1`, the fields, and `diagnostics` if they lack it.
void print_json(const Json& fields);
void print_json(const std::vector<Diagnostic>& diagnostics);

}  // namespace cubinet::inline util
