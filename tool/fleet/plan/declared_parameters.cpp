#include "fleet/plan/declared_parameters.h"

#include <algorithm>

#include "util/append.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

struct KnownType {
  std::string_view name;
  uint32_t size;
  std::string_view alias;
};

constexpr KnownType known_types[] = {
    {"void", 0},
    {"bool", 1},
    {"char", 1},
    {"signed char", 1, "int8_t"},
    {"unsigned char", 1, "uint8_t"},
    {"short", 2, "int16_t"},
    {"unsigned short", 2, "uint16_t"},
    {"int", 4, "int32_t"},
    {"unsigned int", 4, "uint32_t"},
    {"unsigned int", 4, "unsigned"},
    {"long", 8, "int64_t"},
    {"unsigned long", 8, "uint64_t"},
    {"unsigned long", 8, "size_t"},
    {"long long", 8},
    {"unsigned long long", 8},
    {"__nv_fp8_e4m3", 1},
    {"__nv_fp8_e5m2", 1},
    {"__half", 2, "half"},
    {"__nv_bfloat16", 2, "nv_bfloat16"},
    {"float", 4},
    {"double", 8},
};

Parameter read_declared_type(const TomlValue& value) {
  std::string_view text = trim(value.string());
  if (text == "?") return {};
  const bool is_pointer = text.ends_with('*');
  text.remove_suffix(is_pointer ? 1 : 0);
  std::vector<std::string_view> words = split(text, " ");
  const bool is_const = std::erase(words, "const") != 0;
  const std::string name = join({words.begin(), words.end()}, " ");

  const auto* type = std::ranges::find_if(
      known_types, [&](const KnownType& each) { return name == each.name || name == each.alias; });
  if (name.empty() || type == std::end(known_types) || (type->size == 0 && !is_pointer))
    value.must_be(R"(C++ numbers or pointers, such as "int64_t" and "const float*", or "?")");
  if (!is_pointer) return {.size = type->size, .type = std::string(type->name)};
  return {.size = sizeof(uint64_t),
          .type = fmt::format("{}{}*", is_const ? "const " : "", type->name)};
}

}  // namespace

std::vector<Parameter> read_declared_parameters(const TomlValue& list) {
  if (list.kind != TomlValue::Kind::array) list.must_be(R"(a list such as ["float*", "int"])");
  return transformed(list.items, read_declared_type);
}

}  // namespace cubinet::fleet
