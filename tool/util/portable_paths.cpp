#include "util/portable_paths.h"

#include <algorithm>

#include "util/append.h"
#include "util/text.h"

namespace cubinet::inline util {
namespace {

bool continues_a_name(char c) { return is_alphanumeric(c, "._-+"); }

// In `/usr/src` and `../src`, the base `/src` is only the end of another path.
bool ends_in_a_path(std::string_view text) {
  if (text.ends_with('.')) return true;
  while (!text.empty() && continues_a_name(text.back())) text.remove_suffix(1);
  return text.ends_with('/');
}

}  // namespace

PortablePaths::PortablePaths(const fs::path& base) : base_(base.lexically_normal()) {
  if (base_.ends_with('/')) base_.pop_back();
  const auto is_escaped = [](char c) { return c == '\\' || c == '"' || (c >= 0 && c < ' '); };
  if (std::ranges::any_of(base_, is_escaped)) base_.clear();
}

void PortablePaths::add(const std::string& folder, std::string_view name) {
  PortablePaths other(folder);
  if (other.base_.empty()) return;
  other.placeholder_ = '\0' + std::string(name) + '\0';
  const auto shorter = std::ranges::find_if(
      added_, [&](const PortablePaths& each) { return each.base_.size() < other.base_.size(); });
  added_.insert(shorter, std::move(other));
}

std::vector<std::string> PortablePaths::folders() const {
  std::vector<std::string> all = transformed(added_, &PortablePaths::base_);
  if (!base_.empty()) all.push_back(base_);
  return all;
}

std::string_view PortablePaths::added_folder_of(const fs::path& path) const {
  for (const PortablePaths& other : added_)
    if (is_within(path, other.base_)) return other.base_;
  return {};
}

std::string PortablePaths::to_portable(std::string_view text) const {
  std::string rest;
  for (const PortablePaths& other : added_) text = rest = other.to_portable(text);
  std::string result;
  for (size_t at = 0; !base_.empty() && (at = text.find(base_)) != std::string_view::npos;) {
    const size_t end = at + base_.size();
    if ((end < text.size() && continues_a_name(text[end])) || ends_in_a_path(text.substr(0, at)))
      result += text.substr(0, end);
    else
      result.append(text.substr(0, at)).append(placeholder_);
    text.remove_prefix(end);
  }
  result += text;
  return result;
}

std::string PortablePaths::to_local(std::string_view text) const {
  std::string rest;
  for (const PortablePaths& other : added_) text = rest = other.to_local(text);
  return replace_all(text, placeholder_, base_);
}

std::string PortablePaths::to_relative(std::string_view text) const {
  const std::string inside = placeholder_ + '/';
  const std::string portable = to_portable(text);
  return replace_all(portable.ends_with(inside) ? portable : replace_all(portable, inside, ""),
                     placeholder_, ".");
}

fs::path common_folder(const fs::path& a, const fs::path& b) {
  fs::path common;
  for (auto i = a.begin(), j = b.begin(); i != a.end() && j != b.end() && *i == *j; ++i, ++j)
    common /= *i;
  return common;
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return (path / "").native().starts_with((folder / "").native());
}

}  // namespace cubinet::inline util
