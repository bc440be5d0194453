#include "compile/slice/file_kinds.h"

#include <algorithm>
#include <unordered_map>

#include "util/text.h"

namespace cubinet::compile {
namespace {

// As in `/usr/include/c++/12` and `/usr/include/x86_64-linux-gnu/c++/12`.
bool is_standard_library(std::string_view file) {
  const size_t folder = file.find("/c++/", file.find("/include/"));
  if (folder == std::string_view::npos) return false;
  const std::string_view version = file.substr(folder + 5);
  return version.starts_with("v1/") || number_at_start(version);
}

// A distribution may install the toolkit's headers among all others, as in `/usr/include`.
bool is_toolkit_header(std::string_view quoted_file, std::string_view toolkit_folder) {
  // The preprocessor names a system folder by its real path, which may not be the toolkit's.
  if (contains(quoted_file, "/include/cccl/")) return true;
  if (toolkit_folder.empty() || quoted_file.find(toolkit_folder) != 1) return false;
  const std::string_view name = quoted_file.substr(1 + toolkit_folder.size());
  return !contains(name, "/") ||
         is_one_of(name.substr(0, name.find('/')),
                   {"cooperative_groups", "crt", "cub", "cuda", "nv", "thrust"});
}

FileKind kind_of(const Origin& origin, std::string_view toolkit_folder) {
  if (is_toolkit_header(origin.quoted_file, toolkit_folder)) return FileKind::platform;
  if (!origin.is_system) return FileKind::user;
  return is_standard_library(origin.quoted_file) ? FileKind::platform : FileKind::third_party;
}

}  // namespace

void classify_files(const TokenizedSource& source, std::string_view toolkit_folder,
                    Outline& outline) {
  // A macro from a system header marks its expansion as system text, in a user's file too.
  std::unordered_map<std::string_view, FileKind> by_file;
  for (const Origin& origin : source.origins) {
    FileKind& kind = by_file.try_emplace(origin.quoted_file, FileKind::platform).first->second;
    kind = std::min(kind, kind_of(origin, toolkit_folder));
  }
  const auto kind_at = [&](Span span) { return by_file[source.origin_of(span.begin).quoted_file]; };
  for (Declaration& declaration : outline.declarations)
    declaration.file = kind_at(declaration.span);
  for (Block& block : outline.blocks) block.file = kind_at(block.head);
}

}  // namespace cubinet::compile
