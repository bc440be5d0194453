// Writing and strict reading of TOML, for fleet.toml and cubinet.toml alike.
//
// A misspelt key would otherwise change a build in silence, so a table must list
// its keys. Only toml.cpp sees toml++, which is slow to compile.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "util/mistakes.h"

namespace cubinet::inline util {

// The accessors throw an Error that names the key and the place if the kind is wrong.
struct TomlValue {
  enum class Kind { string, number, boolean, date, array, table };

  Kind kind = Kind::table;
  std::string key;               // an array's items have the array's
  std::string text;              // a string's value; anything else as written, so 570.10 stays that
  std::vector<TomlValue> items;  // of an array or a table, in the file's order
  std::string location;          // `fleet.toml:3:7`
  std::string key_location;

  const std::string& string() const;  // never empty
  const std::string& string_or_number() const;
  bool boolean() const;
  std::vector<std::string> strings() const;
  const std::vector<TomlValue>& entries() const;  // of a table
  // The index of the string among the choices.
  size_t choice(const std::vector<std::string>& choices) const;

  const TomlValue* find(std::string_view name) const;
  [[noreturn]] void must_be(const std::string& expected) const;
};

// Takes text from decode_text(). Throws Error at a syntax error or a later `schema`.
TomlValue parse_toml(std::string_view text, const std::string& file_name);

// `[group.name]` with its keys.
std::string write_toml_table(const std::string& group, const std::string& name,
                             const std::map<std::string, std::string>& keys);

struct TomlKey {
  std::string name;
  std::function<void(const TomlValue&)> read;
  bool required = false;
};

// Calls the readers in the order of `keys`. What they throw, and unknown or missing
// keys, go to `mistakes`. `title` names the table in messages: "[pools.training]".
void read_table(const TomlValue& table, const std::string& title, const std::vector<TomlKey>& keys,
                Mistakes& mistakes);

}  // namespace cubinet::inline util
