#include "core/json_reader.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <stdexcept>

namespace cubinet {

class JsonValue::Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  JsonValue document() {
    JsonValue root = value(0);
    skip_space();
    if (!rest_.empty()) fail();
    return root;
  }

 private:
  static constexpr int max_depth = 64;

  [[noreturn]] static void fail() { throw std::invalid_argument("not valid JSON"); }

  std::string_view take(size_t count) {
    if (count > rest_.size()) fail();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view take_any_of(std::string_view characters) {
    return take(std::min(rest_.find_first_not_of(characters), rest_.size()));
  }

  void skip_space() { take_any_of(" \t\r\n"); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    take(token.size());
    return true;
  }

  void require(std::string_view token) {
    if (!accept(token)) fail();
  }

  JsonValue value(int depth) {
    if (depth > max_depth) fail();
    JsonValue result;
    if (accept("{")) {
      result.type_ = Type::object;
      children(result, "}", depth);
    } else if (accept("[")) {
      result.type_ = Type::array;
      children(result, "]", depth);
    } else if (accept("\"")) {
      result.type_ = Type::string;
      result.text_ = string_body();
    } else if (accept("true")) {
      result.type_ = Type::boolean;
      result.number_ = 1;
    } else if (accept("false")) {
      result.type_ = Type::boolean;
    } else if (!accept("null")) {
      const std::string_view digits = take_any_of("0123456789+-.eE");
      if (digits.empty()) fail();
      result.type_ = whole_number(digits, 10, result.number_) ? Type::natural : Type::other_number;
    }
    return result;
  }

  void children(JsonValue& parent, std::string_view closer, int depth) {
    if (accept(closer)) return;
    do {
      std::string key;
      if (parent.type_ == Type::object) {
        require("\"");
        key = string_body();
        require(":");
      }
      parent.items_.push_back(value(depth + 1));
      parent.items_.back().key_ = std::move(key);
    } while (accept(","));
    require(closer);
  }

  static bool whole_number(std::string_view digits, int base, uint64_t& out) {
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), out, base);
    return parsed.ec == std::errc() && parsed.ptr == digits.data() + digits.size();
  }

  std::string string_body() {
    std::string text;
    while (true) {
      text += take(rest_.find_first_of("\"\\"));
      if (take(1) == "\"") return text;
      const char escape = take(1)[0];
      if (escape == 'u') {
        append_utf8(text, code_point());
      } else {
        const size_t index = std::string_view("\"\\/bfnrt").find(escape);
        if (index == std::string_view::npos) fail();
        text += "\"\\/\b\f\n\r\t"[index];
      }
    }
  }

  uint64_t code_unit() {
    uint64_t unit = 0;
    if (!whole_number(take(4), 16, unit)) fail();
    return unit;
  }

  uint64_t code_point() {
    const uint64_t first = code_unit();
    if ((first & 0xfc00) != 0xd800) return first;
    if (take(2) != "\\u") fail();
    const uint64_t second = code_unit();
    if ((second & 0xfc00) != 0xdc00) fail();
    return 0x10000 + ((first & 0x3ff) << 10) + (second & 0x3ff);
  }

  static void append_utf8(std::string& text, uint64_t point) {
    constexpr uint64_t limits[] = {0x80, 0x800, 0x10000};
    constexpr uint64_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    auto trailing = std::ranges::count_if(limits, [&](uint64_t limit) { return point >= limit; });
    text += static_cast<char>(leads[trailing] | point >> (6 * trailing));
    while (trailing-- > 0) text += static_cast<char>(0x80 | (point >> (6 * trailing) & 0x3f));
  }

  std::string_view rest_;
};

JsonValue JsonValue::parse(std::string_view text) { return Parser(text).document(); }

void JsonValue::expect(Type type) const {
  if (type_ != type && type_ != Type::null)
    throw std::invalid_argument("`" + key_ + "` has the wrong type");
}

bool JsonValue::flag() const {
  expect(Type::boolean);
  return number_ != 0;
}

uint32_t JsonValue::u32() const {
  if (u64() > std::numeric_limits<uint32_t>::max())
    throw std::invalid_argument("`" + key_ + "` is too large");
  return static_cast<uint32_t>(number_);
}

uint64_t JsonValue::u64() const {
  expect(Type::natural);
  return number_;
}

const std::string& JsonValue::text() const {
  expect(Type::string);
  return text_;
}

const std::vector<JsonValue>& JsonValue::items() const {
  expect(Type::array);
  return items_;
}

const JsonValue& JsonValue::operator[](std::string_view key) const {
  static const JsonValue null;
  expect(Type::object);
  const auto found = std::ranges::find(items_, key, &JsonValue::key_);
  return found == items_.end() ? null : *found;
}

}  // namespace cubinet
