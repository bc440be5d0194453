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
    {"unsigned long", 8, "uintptr_t"},
    {"long long", 8},
    {"unsigned long long", 8},
    {"__nv_fp8_e4m3", 1},
    {"__nv_fp8_e5m2", 1},
    {"__half", 2, "half"},
    {"__nv_bfloat16", 2, "nv_bfloat16"},
    {"float", 4},
    {"double", 8},
    {"__half2", 4, "half2"},
    {"__nv_bfloat162", 4, "nv_bfloat162"},
    {"float2", 8},
    {"float4", 16},
    {"int4", 16},
};

struct Spelling {
  std::string name;
  bool is_pointer;
  bool is_const;  // of what it points to
};

Spelling take_apart(std::string_view type) {
  const size_t star = std::min(type.rfind('*'), type.size());
  const std::string before = replace_all(type.substr(0, star), "std::", "");
  std::vector<std::string_view> words = split(before, " ");
  const bool is_const = std::erase(words, "const") != 0;
  if (words.size() > 1 && is_one_of(words.end()[-2], {"short", "long"})) std::erase(words, "int");
  return {join({words.begin(), words.end()}, " "), star != type.size(), is_const};
}

const KnownType* find_type(std::string_view name) {
  for (const KnownType& type : known_types)
    if (!name.empty() && (name == type.name || name == type.alias)) return &type;
  return nullptr;
}

Parameter read_declared_type(const TomlValue& value) {
  if (trim(value.string()) == "?") return {};
  const auto [name, is_pointer, is_const] = take_apart(value.string());
  const KnownType* type = find_type(name);
  if (type == nullptr || (type->size == 0 && !is_pointer))
    value.must_be(R"(C++ numbers or pointers, such as "int64_t" and "const float*", or "?")");
  if (!is_pointer) return {.size = type->size, .type = std::string(type->name)};
  return {.size = sizeof(uint64_t),
          .type = fmt::format("{}{}*", is_const ? "const " : "", type->name)};
}

}  // namespace

bool can_be_declared(std::string_view type) { return find_type(take_apart(type).name) != nullptr; }

std::vector<Parameter> read_declared_parameters(const TomlValue& list) {
  if (list.kind != TomlValue::Kind::array) list.must_be(R"(a list such as ["float*", "int"])");
  return transformed(list.items, read_declared_type);
}

}  // namespace cubinet::fleet
