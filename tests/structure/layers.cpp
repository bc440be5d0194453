#include "structure/layers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "util/text.h"

namespace cubinet::test {
namespace {

// Each may use those before it. The runtime comes before them all.
constexpr std::string_view layers[] = {"util",   "formats", "toolkit",  "fleet", "compile",
                                       "bundle", "audit",   "diagnose", "cli"};

// The same within a folder, for the subfolders that have an order.
constexpr std::string_view sublayers[] = {
    "tool/bundle/typed/", "tool/bundle/manifest/", "tool/bundle/build/", "tool/bundle/ship/",
    "tool/audit/code/",   "tool/audit/read/",      "tool/audit/judge/",  "tool/audit/report/",
    "tool/audit/place/",  "tool/audit/rewrite/",   "tool/audit/prune/"};

// The folder of tool/ that a path from the root is in; empty for any other path.
std::string_view folder_of(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, "/");
  return parts.size() > 2 && parts[0] == "tool" ? parts[1] : "";
}

std::pair<ptrdiff_t, ptrdiff_t> height_of(std::string_view path) {
  if (!path.starts_with("tool/")) return {-1, -1};
  const auto* sublayer =
      std::ranges::find_if(sublayers, [&](auto name) { return path.starts_with(name); });
  return {std::ranges::find(layers, folder_of(path)) - std::begin(layers),
          sublayer == std::end(sublayers) ? -1 : sublayer - std::begin(sublayers)};
}

// `a/b.h` for `#include "a/b.h"` or `#include <a/b.h>`; empty for any other line.
std::string_view included_name(std::string_view line) {
  const std::vector<std::string_view> words = split(line, "# \t\"<>");
  const bool is_include = trim(line).starts_with('#') && words.size() > 1 && words[0] == "include";
  return is_include ? words[1] : "";
}

class LayerChecker {
 public:
  explicit LayerChecker(fs::path root) : root_(std::move(root)) {
    for (const char* top : {"runtime", "tool"})
      for (const auto& entry : fs::recursive_directory_iterator(root_ / top))
        if (is_one_of(entry.path().extension().native(), {".c", ".cpp", ".h", ".hpp", ".inc"}))
          texts_[entry.path().lexically_relative(root_)] = read_file(entry);
  }

  std::vector<std::string> violations() {
    for (const fs::path& entry : list_folder(root_ / "tool"))
      if (fs::is_directory(entry) && std::ranges::count(layers, entry.filename().native()) == 0)
        found_.push_back(fmt::format("tool/{} is not a known folder", entry.filename().native()));
    for (const auto& [file, text] : texts_) {
      check_includes(file);
      if (file.starts_with("tool/")) check_namespace(file, text);
      // Merging and packing run where there is no toolkit, and need none of the compiler's code.
      if (file.starts_with("tool/bundle/ship/")) check_never_reaches(file, "tool/compile/");
    }
    return found_;
  }

 private:
  // Those of the tree's own files, found as the compiler finds them.
  std::vector<std::string> includes_of(const std::string& file) const {
    const fs::path search_path[] = {fs::path(file).parent_path(), "tool", "runtime",
                                    "runtime/include"};
    std::vector<std::string> headers;
    for (const std::string_view line : lines(texts_.at(file))) {
      const std::string_view name = included_name(line);
      if (name.empty()) continue;
      for (const fs::path& folder : search_path) {
        const std::string header = (folder / name).lexically_normal();
        if (!texts_.contains(header)) continue;
        headers.push_back(header);
        break;
      }
    }
    return headers;
  }

  void check_includes(const std::string& file) {
    for (const std::string& header : includes_of(file))
      if (height_of(header) > height_of(file))
        found_.push_back(fmt::format("{} includes {}, from a later folder", file, header));
  }

  void check_namespace(const std::string& file, std::string_view text) {
    const std::string_view folder = folder_of(file);
    if (folder.empty()) {
      found_.push_back(file + " is in no folder");
      return;
    }
    const std::string own = fmt::format("cubinet::{}{}", folder == "util" ? "inline " : "", folder);
    // Every folder adds its diagnostic codes to one namespace, which this header begins.
    if (file == "tool/util/diagnostic.h") return;
    bool opens_own = file.ends_with("/codes.h");
    for (const std::string_view line : lines(text)) {
      if (!line.starts_with("namespace cubinet")) continue;
      const std::string_view name = trim(text_after(line.substr(0, line.find('{')), "namespace"));
      if (name == own || name.starts_with(own + "::"))
        opens_own = true;
      else if (name != "cubinet::code")
        found_.push_back(fmt::format("{} opens namespace {}", file, name));
    }
    // The linker looks for `main` and for C functions in the global namespace.
    const bool is_for_linker = contains(text, "\nint main(") || contains(text, "\nextern \"C\"");
    if (!opens_own && !is_for_linker)
      found_.push_back(fmt::format("{} is not in namespace {}", file, own));
  }

  void check_never_reaches(const std::string& start, std::string_view folder) {
    std::set<std::string> seen;
    const std::string chain = chain_to(folder, start, seen);
    if (!chain.empty()) found_.push_back(chain);
  }

  // `a.cpp includes b.h includes c.h`, where the last is in `folder`; empty if there is no way.
  std::string chain_to(std::string_view folder, const std::string& file,
                       std::set<std::string>& seen) const {
    if (file.starts_with(folder)) return file;
    if (!seen.insert(file).second) return {};
    for (const std::string& header : includes_of(file))
      if (const std::string rest = chain_to(folder, header, seen); !rest.empty())
        return file + " includes " + rest;
    return {};
  }

  fs::path root_;
  std::map<std::string, std::string> texts_;  // by path from the root
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> layer_violations(const fs::path& root) {
  return LayerChecker(root).violations();
}

}  // namespace cubinet::test
