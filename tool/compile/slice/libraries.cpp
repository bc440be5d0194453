#include "compile/slice/libraries.h"

#include <unordered_map>

namespace cubinet::compile {
namespace {

// The CUDA runtime's headers have six times as many.
constexpr size_t fewest_tokens_of_a_library = 20'000;

// Up to the innermost folder named `include`, or empty.
std::string_view include_folder_of(std::string_view quoted_file) {
  const size_t at = quoted_file.rfind("include/");
  const bool is_whole_name =
      at != std::string_view::npos && (quoted_file[at - 1] == '/' || quoted_file[at - 1] == '"');
  return is_whole_name ? quoted_file.substr(0, at) : "";
}

struct Header {
  bool is_system = true;
  size_t* tokens_in_folder = nullptr;
};

}  // namespace

void mark_libraries(const TokenizedSource& source, std::vector<Declaration>& declarations) {
  std::unordered_map<std::string_view, size_t> folders;
  std::unordered_map<std::string_view, Header> files;
  std::vector<const Header*> headers;
  auto origin = source.origins.begin();
  Header* header = nullptr;
  for (const Declaration& declaration : declarations) {
    const std::string_view last = header ? origin->quoted_file : "-";
    while (origin + 1 != source.origins.end() &&
           origin[1].offset <= source.tokens[declaration.span.begin].offset)
      ++origin;
    if (origin->quoted_file != last) {
      header = &files[origin->quoted_file];
      const std::string_view folder = include_folder_of(origin->quoted_file);
      if (!folder.empty()) header->tokens_in_folder = &folders[folder];
    }
    // A macro from a system header marks its expansion as system text, in any file.
    header->is_system &= origin->is_system;
    if (header->tokens_in_folder)
      *header->tokens_in_folder += declaration.span.end - declaration.span.begin;
    headers.push_back(header);
  }
  // The first marker names the source, which may itself lie in such a folder.
  if (source.origins.size() > 1) files[source.origins[1].quoted_file] = {.is_system = false};
  for (size_t i = 0; i < declarations.size(); ++i)
    declarations[i].in_library =
        headers[i]->is_system || (headers[i]->tokens_in_folder &&
                                  *headers[i]->tokens_in_folder >= fewest_tokens_of_a_library);
}

}  // namespace cubinet::compile
