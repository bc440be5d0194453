#include "checkout.h"

#include "util/diagnostic.h"
#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::bench {
namespace {

bool is_left_out(const fs::path& path) {
  const fs::path extension = path.extension();
  return path.filename() == ".git" || extension == ".o" || extension == ".a" || extension == ".so";
}

bool can_precede_path(std::string_view text) {
  return text.empty() || contains("=,\" ", text.substr(text.size() - 1)) || text.ends_with("-I") ||
         text.ends_with("-isystem");
}

bool can_follow_folder(std::string_view text) { return contains("/=,\" ", text.substr(0, 1)); }

}  // namespace

fs::path normal_folder(const fs::path& folder) {
  return (folder / "").lexically_normal().parent_path();
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

Checkout::Checkout(const fs::path& root)
    : root_(root), copy_(fs::canonical(folder_.path()) / root.filename()) {
  if (is_within(copy_, fs::canonical(root_)))
    throw Error({.code = code::usage,
                 .problem = "`" + root_.native() + "` holds the folder that it would be copied to",
                 .helps = {"choose a smaller `--root`, or another TMPDIR"}});
  copy_tree();
}

void Checkout::copy_tree() const {
  const fs::path root = fs::canonical(root_);
  fs::create_directory(copy_);
  for (fs::recursive_directory_iterator entry(root), end; entry != end; ++entry) {
    throw_if_interrupted();
    const fs::path copy = copy_ / entry->path().lexically_relative(root);
    if (is_left_out(copy)) {
      entry.disable_recursion_pending();
    } else if (entry->is_symlink()) {
      std::error_code dangling;
      const fs::path target = fs::canonical(*entry, dangling);
      if (dangling) continue;
      fs::create_symlink(is_within(target, root) ? copy_ / target.lexically_relative(root) : target,
                         copy);
    } else if (entry->is_directory()) {
      fs::create_directory(copy);
    } else if (entry->is_regular_file()) {
      fs::copy_file(*entry, copy);
    }
  }
}

std::string Checkout::relocate_paths(std::string word) const {
  const std::string& root = root_.native();
  for (size_t at = word.find(root); at != std::string::npos; at = word.find(root, at + 1)) {
    const std::string_view text = word;
    if (!can_precede_path(text.substr(0, at)) || !can_follow_folder(text.substr(at + root.size())))
      continue;
    word.replace(at, root.size(), copy_.native());
    at += copy_.native().size() - 1;
  }
  return word;
}

Unit Checkout::relocate(Unit unit) const {
  unit.root = copy_;
  unit.directory = relocate_paths(unit.directory);
  unit.source = relocate_paths(unit.source);
  for (std::string& flag : unit.flags) flag = relocate_paths(flag);
  return unit;
}

bool Checkout::owns(const fs::path& file) const {
  return is_within(fs::weakly_canonical(file), copy_);
}

}  // namespace cubinet::bench
