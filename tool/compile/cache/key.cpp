#include "compile/cache/key.h"

#include <algorithm>
#include <map>

#include "compile/cache/record.h"

namespace cubinet::compile {
namespace {

// Enough for the configurations that one source is usually built in.
constexpr size_t most_keys_noted = 6;
constexpr size_t most_changes_named = 6;

// A label that is used twice has two values.
std::map<std::string, std::vector<Digest>> values_by_label(std::string_view fields) {
  std::map<std::string, std::vector<Digest>> values;
  for (RecordReader record(fields); !record.done();) {
    const std::string label = record.text();
    values[label].push_back(record.digest());
  }
  return values;
}

std::vector<std::string> changes_between(std::string_view old_fields, std::string_view new_fields) {
  auto old_values = values_by_label(old_fields);
  std::vector<std::string> changes;
  for (const auto& [label, values] : values_by_label(new_fields)) {
    const auto old = old_values.extract(label);
    if (!old || old.mapped() != values) changes.push_back(label + (old ? " changed" : " is new"));
  }
  for (const auto& [label, values] : old_values) changes.push_back(label + " is gone");
  if (changes.empty()) changes.emplace_back("the order of the flags changed");
  return changes;
}

}  // namespace

Key::Key(std::string_view kind) {
  // The number is for changes to the entries' formats between releases.
  add("cubinet's version", "3 " CUBINET_VERSION).add("the kind of entry", kind);
}

Key& Key::add(std::string_view label, const Digest& value) {
  fields_ += RecordWriter().add(label).add(value).bytes();
  return *this;
}

std::string Key::note_miss(std::string_view subject, Store& store) const {
  const Digest history = Key("history").add("subject", subject).digest();
  const std::optional<std::string> entry = store.get(history);
  std::vector<std::string> keys = entry ? RecordReader(*entry).texts() : std::vector<std::string>();
  const bool is_known = std::erase(keys, fields_) > 0;

  std::vector<std::string> fewest;
  for (const std::string& old : keys)
    if (auto changes = changes_between(old, fields_);
        fewest.empty() || changes.size() < fewest.size())
      fewest = std::move(changes);
  keys.insert(keys.begin(), fields_);
  keys.resize(std::min(keys.size(), most_keys_noted));
  store.put(history, RecordWriter().add(keys).bytes());
  if (is_known) return "its earlier result was not kept";
  return fewest.empty() ? "it is new to this cache" : list_in_words(fewest, most_changes_named);
}

}  // namespace cubinet::compile
