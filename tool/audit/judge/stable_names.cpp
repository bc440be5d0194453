#include "audit/judge/stable_names.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "formats/demangle.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr std::string_view digits = "0123456789";

bool consists_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

// Takes `12name` from the front, as far as it goes.
std::string_view take_counted(std::string_view& text) {
  size_t length = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), length).ptr;
  text.remove_prefix(end - text.data());
  const std::string_view name = text.substr(0, length);
  text.remove_prefix(name.size());
  return name;
}

// The part of a namespace's name that stays, if the rest of it can change.
std::string_view stable_start(std::string_view name) {
  for (const std::string_view start : {"_GLOBAL__N", "_INTERNAL", "CUB_", "THRUST_", "_V_"})
    if (name.starts_with(start) && name.find_first_of(digits) != std::string_view::npos)
      return start;
  return {};
}

std::string without_versions_or_tags(std::string_view name) {
  std::vector<std::string> kept;
  for (std::string_view part : split(name, ".")) {
    if (kept.empty()) {
      for (size_t dash = 0; (dash = part.rfind('-')) != std::string_view::npos;) {
        const std::string_view tail = part.substr(dash + 1);
        if (!consists_of(tail, digits) &&
            (tail.size() != 8 || !consists_of(tail, "0123456789abcdef")))
          break;
        part = part.substr(0, dash);
      }
    } else if (consists_of(part, digits) || part.starts_with("cpython-") || part == "abi3") {
      continue;
    }
    kept.emplace_back(part);
  }
  return join(kept, ".");
}

// How much of a name is kept. For `attn-1.4.0-cp312.whl`: `attn`, `attn-cp312.whl`, or all.
enum class Spelling { bare, tagged, exact };

bool is_version(std::string_view field) {
  if (field.starts_with('v')) field.remove_prefix(1);
  return field.find_first_of(digits) == 0;
}

std::string spell(std::string_view part, Spelling spelling, bool is_last) {
  if (spelling == Spelling::exact) return std::string(part);
  if (spelling == Spelling::bare && is_last) return without_versions_or_tags(part);
  std::vector<std::string> kept;
  for (const std::string_view field : split(part, "-")) {
    const bool drops = !kept.empty() && is_version(field);
    if (drops && spelling == Spelling::bare) break;
    if (!drops || !contains(field, ".")) kept.emplace_back(field);
  }
  return join(kept, "-");
}

using Parts = std::vector<std::string>;

Parts parts_of(const FoundFile& file) {
  const std::string path = join(file.trail, "/");
  const std::vector<std::string_view> parts = split(path, "/");
  return {parts.begin(), parts.end()};
}

// Shortest first. `./` stands for the first `shared` parts, whose names may change.
std::vector<std::string> endings(const Parts& parts, Spelling spelling,
                                 std::optional<size_t> shared) {
  constexpr size_t most = 32;
  std::vector<std::string> names;
  std::string rest;
  for (size_t i = parts.size(); i != 0 && names.size() < most; --i) {
    const std::string name = spell(parts[i - 1], spelling, rest.empty()) + rest;
    names.push_back(name);
    rest = "/" + name;
    if (shared == i - 1) names.push_back("." + rest);
  }
  return names;
}

void name_apart(const std::vector<const FoundFile*>& namesakes, StableNames& names) {
  const auto paths = transformed(namesakes, [](auto* file) { return parts_of(*file); });
  std::optional<size_t> shared;
  for (size_t i = 1; i < paths.size(); ++i) {
    const auto same = std::ranges::mismatch(paths[0], paths[i]).in1 - paths[0].begin();
    shared = std::min(shared.value_or(SIZE_MAX), static_cast<size_t>(same));
  }
  for (const Spelling spelling : {Spelling::bare, Spelling::tagged, Spelling::exact}) {
    std::map<std::string, size_t> uses;
    for (const Parts& path : paths)
      for (const std::string& name : endings(path, spelling, shared)) ++uses[name];
    for (size_t i = 0; i < paths.size(); ++i)
      for (const std::string& name : endings(paths[i], spelling, shared))
        if (uses[name] == 1) names[namesakes[i]].push_back(name);
  }
  // An archive can have two members of one name.
  for (size_t i = 0; i < namesakes.size(); ++i)
    names.try_emplace(namesakes[i], 1,
                      stable_file_name(*namesakes[i]) + "#" + std::to_string(i + 1));
}

}  // namespace

std::string stable_file_name(const FoundFile& file) {
  return without_versions_or_tags(file.base_name());
}

StableNames stable_names(const Inventory& inventory) {
  std::map<std::string, std::vector<const FoundFile*>> groups;
  std::map<std::string, const FoundFile*> in_images;
  std::vector<std::pair<const FoundFile*, const FoundFile*>> copies;
  for (const FoundFile& file : inventory.files) {
    // Images that share a layer each have a copy of its files.
    const FoundFile* first = file.location.image.empty()
                                 ? &file
                                 : in_images.try_emplace(file.path(), &file).first->second;
    if (first->location.image != file.location.image)
      copies.emplace_back(&file, first);
    else
      groups[stable_file_name(file)].push_back(&file);
  }
  StableNames names;
  for (auto& [name, namesakes] : groups) {
    name_apart(namesakes, names);
    // Baselines know the files with device code by names that ignore all others.
    std::erase_if(namesakes, std::not_fn(&FoundFile::may_have_device_code));
    for (const FoundFile* file : namesakes) names.erase(file);
    name_apart(namesakes, names);
  }
  for (const auto& [copy, first] : copies) names.emplace(copy, names.at(first));
  return names;
}

std::string stable_symbol(std::string_view symbol) {
  symbol = formats::without_static_prefix(symbol);
  if (!symbol.starts_with("_Z")) return std::string(symbol);

  std::string stable;
  for (size_t at = 0; (at = symbol.find_first_of(digits)) != std::string_view::npos;) {
    stable += symbol.substr(0, at);
    symbol.remove_prefix(at);
    std::string_view after = symbol;
    if (const std::string_view start = stable_start(take_counted(after)); !start.empty()) {
      stable += start;
      symbol = after;
    } else {
      // The digits may be a number and not a length, so what follows is still searched.
      const std::string_view number = symbol.substr(0, symbol.find_first_not_of(digits));
      stable += number;
      symbol.remove_prefix(number.size());
    }
  }
  return stable += symbol;
}

std::string stable_brief_name(std::string_view symbol) {
  const std::string name = formats::brief_name(symbol);
  std::string stable;
  std::string_view rest = name;
  for (size_t end = 0; (end = rest.find("::")) != std::string_view::npos;
       rest.remove_prefix(end + 2))
    if (stable_start(rest.substr(0, end)).empty()) stable += rest.substr(0, end + 2);
  return stable += rest;
}

}  // namespace cubinet::audit
