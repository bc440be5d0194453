#include "compile/slice/libraries.h"

#include <unordered_map>

namespace cubinet::compile {
namespace {

// The innermost folder named `include`, or empty for the project's own code.
std::string_view folder_of(const Origin& first_of_file) {
  const std::string_view file = first_of_file.quoted_file;
  const size_t at = file.rfind("include/");
  if (at != std::string_view::npos && (file[at - 1] == '/' || file[at - 1] == '"'))
    return file.substr(0, at);
  return first_of_file.is_system ? "system" : "";
}

}  // namespace

void mark_libraries(const TokenizedSource& source, std::vector<Declaration>& declarations) {
  // A later marker may be for a macro that was defined elsewhere.
  std::unordered_map<std::string_view, std::string_view> folders_by_file;
  // The first marker names the source, which may itself lie in such a folder.
  if (source.origins.size() > 1) folders_by_file[source.origins[1].quoted_file] = "";
  std::unordered_map<std::string_view, size_t> tokens_by_folder;
  std::vector<const size_t*> sizes;
  size_t* size = nullptr;
  auto next = source.origins.begin();
  for (const Declaration& declaration : declarations) {
    const uint32_t offset = source.tokens[declaration.span.begin].offset;
    for (; next != source.origins.end() && next->offset <= offset; ++next) {
      if (size && next->quoted_file == next[-1].quoted_file) continue;
      const auto [file, is_new] = folders_by_file.try_emplace(next->quoted_file);
      if (is_new) file->second = folder_of(*next);
      size = file->second.empty() ? nullptr : &tokens_by_folder[file->second];
    }
    if (size) *size += declaration.span.end - declaration.span.begin;
    sizes.push_back(size);
  }
  for (size_t i = 0; i < declarations.size(); ++i)
    declarations[i].in_library = sizes[i] != nullptr && *sizes[i] >= fewest_tokens_of_a_library;
}

}  // namespace cubinet::compile
