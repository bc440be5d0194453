#include "toolkit/isolated_build.h"

#include <algorithm>

#include "util/append.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

struct FolderKind {
  std::string_view shape;  // `#` is one random character, and `*` a package's name
  std::string_view fixed_name;
  bool proves_isolation = true;
  std::string_view must_hold;  // a file, where a person might choose such a name too
};

constexpr FolderKind folder_kinds[] = {
    {"/pip-build-env-########", "/pip-build-env"},
    {"/pip-req-build-########", "/pip-source"},
    {"/pip-install-########/*", "/pip-source"},
    {"/pip-wheel-########/*", "/pip-source"},
    {"/build-env-########", "/build-env", true, "/pyvenv.cfg"},
    {"/build-via-sdist-########", "/build-source"},
    {"/builds-v0/.tmp######", "/uv-build-env"},
    // Build backends work in these, but so does any other Python program.
    {"/tmp########.build-temp", "/build-temp", false},
    {"/tmp########", "/build-temp", false},
};

// The length of the folder's name at the start of the text, or zero.
size_t length_of_match(std::string_view text, std::string_view shape) {
  size_t at = 0;
  for (const char wanted : shape) {
    if (at == text.size()) return 0;
    if (wanted == '*') return std::min(text.find('/', at), text.size());
    if (wanted == '#' ? !is_word_character(text[at]) : text[at] != wanted) return 0;
    ++at;
  }
  return at == text.size() || text[at] == '/' ? at : 0;
}

// The deepest on the path, since TMPDIR may itself be such a folder.
std::pair<std::string_view, const FolderKind*> temporary_folder_in(std::string_view path) {
  for (size_t at = path.size(); path.starts_with('/') && at-- > 0;)
    for (const FolderKind& kind : folder_kinds)
      if (const size_t length = length_of_match(path.substr(at), kind.shape);
          length > 0 &&
          (kind.must_hold.empty() ||
           path_exists(std::string(path.substr(0, at + length)).append(kind.must_hold))))
        return {path.substr(0, at + length), &kind};
  return {};
}

}  // namespace

std::vector<TemporaryFolder> isolated_build_folders(const NvccCall& call,
                                                    const NvccCommand& command) {
  std::vector<std::string> paths{(call.directory / command.source).lexically_normal(),
                                 call.directory, call.nvcc};
  append(paths, command.include_folders);
  const std::string programs = variable_of("PATH", call.environment).value_or("");
  for (const std::string_view folder : split(programs, ":")) paths.emplace_back(folder);

  std::vector<TemporaryFolder> folders;
  bool is_isolated = false;
  for (const std::string& path : paths) {
    const auto [folder, kind] = temporary_folder_in(path);
    if (kind == nullptr || std::ranges::count(folders, folder, &TemporaryFolder::path) > 0)
      continue;
    is_isolated = is_isolated || kind->proves_isolation;
    std::string name(kind->fixed_name);
    if (std::ranges::count(folders, name, &TemporaryFolder::fixed_name) > 0)
      name += fmt::format("-{}", folders.size());
    folders.push_back({std::string(folder), name});
  }
  if (!is_isolated) folders.clear();
  return folders;
}

}  // namespace cubinet::toolkit
