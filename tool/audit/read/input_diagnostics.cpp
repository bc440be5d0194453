#include "audit/read/input_diagnostics.h"

#include <algorithm>
#include <unordered_map>

#include "audit/codes.h"
#include "formats/codes.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// Host code alone has none, and nor has a bundle of which no module was built.
bool lacks_code(const FoundFile& file) {
  return file.flaws.empty() && std::ranges::all_of(file.modules, [](const FoundModule& module) {
           return module.manifest && module.manifest->optional && module.images.empty();
         });
}

std::string no_code_in(const std::vector<std::string>& inputs) {
  const auto quoted = [](const std::string& input) { return "`" + input + "`"; };
  return "found no CUDA code in " + list_in_words(transformed(inputs, quoted), 5);
}

}  // namespace

Diagnostic diagnose(const FoundFile& file, const Flaw& flaw) {
  const auto make = [&](std::string_view state, std::string help) {
    return Diagnostic{.code = flaw.code,
                      .problem = fmt::format("`{}` {}: {}", file.base_name(), state, flaw.clause),
                      .location = file.path(),
                      .helps = {std::move(help)}};
  };
  switch (flaw.code) {
    case code::unknown_format:
      return make("cannot be judged",
                  "if it does not matter here, leave it out with `--exclude GLOB`");
    case code::manifest_mismatch:
      return make("disagrees with its manifest",
                  "build the bundle again, for fewer GPUs if it must be smaller: nvprune and "
                  "the like do not update a manifest");
    case code::input_too_large:
      return make("is refused", flaw.help);
    case code::partial_bundle:
      return make("cannot be judged", "join all the shards with `cubinet merge`");
    case code::cannot_read:
      return make("cannot be read", "check the path and permissions");
    default:
      return make("is cut short or damaged",
                  "download or build it again; `--exclude GLOB` leaves out one that is meant to "
                  "be so");
  }
}

std::optional<Diagnostic> warn_of_empty_libraries(const Inventory& inventory) {
  const std::vector<FoundFile>& files = inventory.empty_libraries;
  if (files.empty()) return std::nullopt;
  Diagnostic warning = as_warning(
      {.code = code::no_cuda_code,
       .problem = fmt::format("found nothing to read in {} named like a library",
                              count_of(files.size(), "file")),
       .helps = {"restore any that should hold kernels; `--exclude GLOB` leaves out the others"}});
  constexpr size_t most = 10;
  for (size_t i = 0; i < std::min(files.size(), most); ++i)
    warning.notes.push_back(fmt::format("`{}` {}", files[i].path(), files[i].flaws[0].clause));
  if (files.size() > most) warning.notes.push_back(fmt::format("and {} more", files.size() - most));
  return warning;
}

std::vector<Diagnostic> remarks_on_inputs(const Inventory& inventory) {
  std::vector<Diagnostic> remarks;
  if (const auto& inputs = inventory.inputs_without_code; !inputs.empty())
    remarks.push_back(as_note({.code = code::no_cuda_code, .problem = no_code_in(inputs)}));
  if (const auto warning = warn_of_empty_libraries(inventory)) remarks.push_back(*warning);
  return remarks;
}

void require_cuda_code(const Inventory& inventory) {
  if (inventory.is_environment() || !std::ranges::all_of(inventory.files, lacks_code)) return;
  const auto bundle = std::ranges::find_if(inventory.files, &FoundFile::may_have_device_code);
  if (bundle != inventory.files.end())
    throw Error({.code = code::no_cuda_code,
                 .problem = fmt::format("found no CUDA code in `{}`", bundle->path()),
                 .notes = {"every module of the bundle is optional, and none was built"},
                 .helps = {"build it for a fleet with a GPU that one of its modules serves"}});
  std::vector<std::string> inputs = inventory.inputs_without_code;
  append(inputs, transformed(inventory.files, &FoundFile::path));
  throw Error({.code = code::no_cuda_code,
               .problem = no_code_in(inputs),
               .notes = {"looked for fatbins, cubins, PTX and bundles, within archives too"},
               .helps = {"give the library or package that holds the kernels; a program that "
                         "only calls CUDA libraries has none of its own"}});
}

std::vector<std::string> short_names(const Inventory& inventory) {
  const std::vector<std::string> paths = transformed(inventory.files, &FoundFile::path);
  std::unordered_map<std::string_view, size_t> uses;
  const auto for_each_ending = [](std::string_view path, const auto& visit) {
    for (size_t end = path.size(); end != 0;) {
      const size_t mark = path.find_last_of("/!", end - 1);
      if (!visit(path.substr(mark + 1)) || mark == std::string_view::npos) return;
      end = mark;
    }
  };

  for (const std::string& path : paths)
    for_each_ending(path, [&](std::string_view ending) { return ++uses[ending] != 0; });

  std::vector<std::string> names;
  for (const std::string& path : paths) {
    names.push_back(path);
    for_each_ending(path, [&](std::string_view ending) {
      if (uses[ending] == 1) names.back() = ending;
      return uses[ending] != 1;
    });
  }
  return names;
}

}  // namespace cubinet::audit
