#include "compile/run/shadow_toolkit.h"

#include "toolkit/stand_ins.h"
#include "toolkit/wrapper.h"
#include "util/append.h"
#include "util/diagnostic.h"
#include "util/hash.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// Not all of `bin`, which may be conda's or /usr's: the folder will come first on PATH.
constexpr const char* toolkit_programs[] = {
    "bin2c",     "compute-sanitizer", "crt",    "cu++filt", "cuda-gdb", "cudafe++", "cuobjdump",
    "fatbinary", "nvdisasm",          "nvlink", "nvprune",  "ptxas",    "tileiras"};

// The one that a build would work out from nvcc's path, unless that is a lone wrapper's.
fs::path root_of(const toolkit::Toolkit& toolkit) {
  const fs::path beside = toolkit.nvcc.parent_path().parent_path();
  return path_exists(beside / "include/cuda_runtime.h") ? beside : toolkit.bin.parent_path();
}

// It may be another run's, or a link to the launcher or to ccache.
fs::path real_nvcc(const toolkit::Toolkit& toolkit) {
  if (toolkit::is_compiler_cache(toolkit.nvcc))
    return toolkit::program_behind_link("nvcc", {}).value_or(toolkit.nvcc);
  const auto call = toolkit::unwrap({toolkit.nvcc});
  return call && call->passes_launcher ? call->program : toolkit.nvcc;
}

std::string nvcc_script(const fs::path& bin, const fs::path& launcher, const fs::path& nvcc,
                        const std::vector<Target>& targets) {
  return fmt::format(R"(#!/bin/sh
# Made by `cubinet run`.
export CUBINET_TARGETS="${{CUBINET_TARGETS:-{}}}"
export {}={}
exec {} "$@"
)",
                     targets_variable(targets), toolkit::shadow_variable, shell_quote(bin.native()),
                     shell_quote(Arguments{launcher, nvcc}));
}

}  // namespace

fs::path make_shadow_toolkit(const fs::path& parent, const toolkit::Toolkit& toolkit,
                             const fs::path& launcher, const std::vector<Target>& targets) {
  std::map<fs::path, fs::path> links;
  const fs::path root = root_of(toolkit);
  for (const fs::path& entry : list_folder(root))
    if (entry.filename() != "bin") links[entry.filename()] = entry;
  for (const fs::path& bin : {toolkit.bin, root / "bin"})
    for (const char* name : toolkit_programs)
      if (path_exists(bin / name)) links[fs::path("bin") / name] = bin / name;

  const fs::path nvcc = real_nvcc(toolkit);
  Hasher hasher;
  hasher.add(nvcc_script(parent, launcher, nvcc, targets));
  for (const auto& [name, destination] : links) hasher.add(destination.native());
  fs::path folder = parent / hasher.finish().hex().substr(0, 12);
  if (find_program(folder / "bin/nvcc")) return folder;

  make_folders(parent);
  const TemporaryDirectory aside(parent, ".new-");
  write_file(aside / "toolkit/bin/nvcc", nvcc_script(folder / "bin", launcher, nvcc, targets));
  std::error_code error;
  fs::permissions(aside / "toolkit/bin/nvcc", fs::perms(0755), error);
  for (const auto& [name, destination] : links)
    if (!error) fs::create_symlink(destination, aside / "toolkit" / name, error);
  // Another run may get there first, with the same.
  if (!error) fs::rename(aside / "toolkit", folder, error);
  if (!find_program(folder / "bin/nvcc")) throw_write_error(folder, error ? error.value() : EACCES);
  return folder;
}

std::string targets_variable(const std::vector<Target>& targets) {
  return join(transformed(targets, [](const Target& target) { return to_string(target); }), ",");
}

}  // namespace cubinet::compile
