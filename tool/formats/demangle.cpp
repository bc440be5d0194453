#include "formats/demangle.h"

#include <charconv>

#include "formats/bounded_demangler.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Takes one `5scale` from the front; empty if there is none.
std::string_view take_source_name(std::string_view& text) {
  consume(text, "L");  // internal linkage
  size_t length = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), length);
  const auto digits = static_cast<size_t>(end - text.data());
  if (error != std::errc() || length > text.size() - digits) return {};
  const std::string_view name = text.substr(digits, length);
  text.remove_prefix(digits + length);
  return name;
}

// Where the last parentheses open, or the size if the text does not end with any.
size_t start_of_parameters(std::string_view declaration) {
  int depth = 0;
  for (size_t i = declaration.size(); declaration.ends_with(')') && i-- > 0;) {
    if (declaration[i] == ')') ++depth;
    if (declaration[i] == '(' && --depth == 0) return i;
  }
  return declaration.size();
}

// After the last space that is within no brackets.
size_t start_of_name(std::string_view declaration) {
  int depth = 0;
  for (size_t i = declaration.size(); depth >= 0 && i-- > 0;) {
    if (declaration[i] == ' ' && depth == 0) return i + 1;
    if (declaration[i] == '>' || declaration[i] == ')') ++depth;
    if (declaration[i] == '<' || declaration[i] == '(') --depth;
  }
  return 0;
}

}  // namespace

std::string_view without_static_prefix(std::string_view symbol) {
  std::string_view rest = symbol;
  if (!consume(rest, "__nv_static_") || take_source_name(rest).empty()) return symbol;
  // The length leaves out the underscores on either side of the ID.
  return rest.size() > 2 ? rest.substr(2) : symbol;
}

std::string demangle(std::string_view symbol) {
  symbol = without_static_prefix(symbol);
  std::string mangled(symbol);
  // Without this test, a kernel called `f` would be read as the type float.
  if (!symbol.starts_with("_Z")) return mangled;
  return demangle_within_limits(mangled).value_or(mangled);
}

std::string qualified_name(std::string_view symbol) {
  const std::string full = demangle(symbol);
  std::string_view name = full;
  name = name.substr(0, start_of_parameters(name));
  // Only templates spell their return type, and kernels have no other, unless through `enable_if`.
  if (!consume(name, "void ") && name.ends_with('>')) name.remove_prefix(start_of_name(name));
  return std::string(name);
}

std::vector<std::string> parameter_types(std::string_view symbol) {
  const std::string full = demangle(symbol);
  std::vector<std::string> types;
  int depth = 0;
  for (size_t start = start_of_parameters(full) + 1, i = start; i < full.size(); ++i) {
    if (depth == 0 && (full[i] == ',' || full[i] == ')')) {
      // An empty pack leaves only its comma.
      if (const auto type = trim(std::string_view(full).substr(start, i - start)); !type.empty())
        types.emplace_back(type);
      start = i + 1;
    }
    if (contains("(<[{", {&full[i], 1})) ++depth;
    if (contains(")>]}", {&full[i], 1})) --depth;
  }
  // Otherwise some bracket was an operator.
  return depth == -1 ? types : std::vector<std::string>();
}

std::string brief_name(std::string_view symbol) {
  symbol = without_static_prefix(symbol);
  std::string_view rest = symbol;
  if (!consume(rest, "_Z")) return std::string(symbol);
  const bool nested = consume(rest, "N");
  std::string name;
  for (std::string_view part;
       (nested || name.empty()) && !(part = take_source_name(rest)).empty();) {
    // Anonymous namespaces are named after a hash that changes from build to build.
    if (part.starts_with("_GLOBAL__N") || part.starts_with("_INTERNAL")) continue;
    name += (name.empty() ? "" : "::") + std::string(part);
  }
  if (name.empty()) return qualified_name(symbol);
  return rest.starts_with('I') ? name + "<...>" : name;
}

}  // namespace cubinet::formats
