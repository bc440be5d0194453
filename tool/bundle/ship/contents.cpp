#include "bundle/ship/contents.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>

#include "bundle/codes.h"
#include "util/append.h"
#include "util/sha256.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

constexpr size_t longest_list = size_t{32} << 20;

// Accepts only what sums_text() writes, so that no byte can change without meaning.
std::optional<Sums> parse_sums(std::string_view text) {
  Sums sums;
  for (const std::string_view line : lines(text))
    if (line.size() > Sha256::hex_size + 2)
      sums.emplace(line.substr(Sha256::hex_size + 2), line.substr(0, Sha256::hex_size));
  return sums_text(sums) == text ? std::optional(sums) : std::nullopt;
}

// The manifest and the sums vouch for each other, so that neither can lose or gain a line.
bool lists_same_files(std::string_view manifest, const Sums& sums) {
  nlohmann::json expected = nlohmann::json::array();
  for (const auto& [path, sum] : sums) expected.push_back(path);
  const auto json = nlohmann::json::parse(manifest, nullptr, false);
  return json.is_object() && json.contains("files") && json["files"] == expected;
}

}  // namespace

std::string sums_text(const Sums& sums) {
  std::string text;
  for (const auto& [path, sum] : sums) text += fmt::format("{}  {}\n", sum, path);
  return text;
}

bool is_plain_name(std::string_view name) {
  constexpr size_t longest = 255;
  return !name.empty() && name.size() <= longest && name[0] != '.' && name[0] != '-' &&
         std::ranges::all_of(name, [](char c) { return is_alphanumeric(c, "_+.-"); });
}

void require_plain_name(const std::string& name, std::string_view what, std::string_view option) {
  if (is_plain_name(name)) return;
  misuse(fmt::format("{}, `{}`, cannot be used in a path", what, name),
         fmt::format("give `{}` letters, digits and `_+.-`, with neither `.` nor "
                     "`-` first",
                     option));
}

bool is_plain_path(std::string_view path) {
  const size_t most_parts = 16;
  const std::vector<std::string_view> parts = split(path, "/");
  return std::cmp_equal(parts.size(), std::ranges::count(path, '/') + 1) &&
         parts.size() <= most_parts && std::ranges::all_of(parts, is_plain_name);
}

void PackageContents::add(const std::string& path,
                          const std::function<void(const PieceSink&)>& produce) {
  std::string* text = path == sums_file || path == package_manifest_file ? &lists_[path] : nullptr;
  Sha256 sum;
  produce([&](std::string_view piece) {
    sum.add(piece);
    if (text && text->size() <= longest_list) *text += piece;
  });
  found_[path] = sum.hex();
}

std::vector<std::string> PackageContents::differences() const {
  for (const std::string_view name : {sums_file, package_manifest_file}) {
    const auto list = lists_.find(name);
    if (list == lists_.end()) return {fmt::format("`{}` is missing", name)};
    if (list->second.size() > longest_list) return {fmt::format("`{}` is too long", name)};
  }
  const std::optional<Sums> stated = parse_sums(lists_.find(sums_file)->second);
  if (!stated) return {fmt::format("`{}` has changed", sums_file)};

  std::vector<std::string> differences;
  for (const auto& [path, sum] : *stated) {
    const auto found = found_.find(path);
    if (found == found_.end())
      differences.push_back(fmt::format("`{}` is missing", path));
    else if (found->second != sum)
      differences.push_back(fmt::format("`{}` has changed", path));
  }
  for (const auto& [path, sum] : found_)
    if (path != sums_file && !stated->contains(path))
      differences.push_back(fmt::format("`{}` is extra", path));
  if (differences.empty() && !lists_same_files(lists_.find(package_manifest_file)->second, *stated))
    differences.push_back(
        fmt::format("`{}` and `{}` list different files", sums_file, package_manifest_file));
  return differences;
}

void PackageContents::require_known_schema(const fs::path& package) const {
  const auto manifest = lists_.find(package_manifest_file);
  if (manifest == lists_.end()) return;
  const auto json = nlohmann::json::parse(manifest->second, nullptr, false);
  if (!json.contains("schema") || !json["schema"].is_number() || json["schema"] <= 1) return;
  throw as_finding({.code = code::bad_package,
                    .problem = fmt::format("`{}` has schema {}, and this release reads up to 1",
                                           package, json["schema"].dump()),
                    .helps = {"upgrade cubinet"}});
}

void PackageContents::require_intact(const fs::path& package,
                                     const std::vector<std::string>& strays) const {
  require_known_schema(package);
  std::vector<std::string> found = differences();
  append(found, strays);
  if (found.empty()) return;
  constexpr size_t most_shown = 20;
  if (const size_t count = found.size(); count > most_shown) {
    found.resize(most_shown);
    found.push_back(fmt::format("and {} more", count - most_shown));
  }
  throw as_finding({.code = code::package_differs,
                    .problem = fmt::format("`{}` is not as it was packed", package),
                    .notes = std::move(found),
                    .helps = {"get the package again, and unpack it into a folder of its own"}});
}

}  // namespace cubinet::bundle
