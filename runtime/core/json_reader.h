// Just enough JSON to read a manifest, because the runtime has no dependencies.
//
// A missing member reads as null, and null reads as zero, false or empty. Any
// other mismatch of type throws std::invalid_argument, as does bad syntax.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cubinet {

class JsonValue {
 public:
  static JsonValue parse(std::string_view text);

  bool is_null() const { return type_ == Type::null; }
  bool flag() const;
  uint32_t u32() const;
  uint64_t u64() const;
  const std::string& text() const;
  const std::vector<JsonValue>& items() const;
  const JsonValue& operator[](std::string_view key) const;

 private:
  class Parser;
  enum class Type { null, boolean, natural, other_number, string, array, object };

  void expect(Type type) const;

  Type type_ = Type::null;
  uint64_t number_ = 0;
  std::string key_;  // of this value in its parent
  std::string text_;
  std::vector<JsonValue> items_;
};

}  // namespace cubinet
