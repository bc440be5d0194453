#include "diagnose/machine/driver_copies.h"

#include <dlfcn.h>

#include <algorithm>
#include <set>

#include "core/driver.h"
#include "util/process.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

std::vector<fs::path> folders_in_linker_cache() {
  std::vector<fs::path> folders;
  if (const auto ldconfig = find_program("ldconfig", "/sbin:/usr/sbin:/usr/bin")) {
    const Outcome outcome = run({{*ldconfig, "-p"}});
    for (const std::string_view line : lines(outcome.out))
      if (trim(line).starts_with("libcuda.so"))
        folders.push_back(fs::path(text_after(line, "=> ")).parent_path());
  }
  return folders;
}

std::vector<fs::path> folders_of_toolkit(const fs::path& root) {
  std::vector<fs::path> folders{root / "lib64/stubs", root / "lib/stubs", root / "compat",
                                root / "compat/lib.real", root / "cuda-compat"};
  for (const fs::path& target : list_folder(root / "targets"))
    folders.push_back(target / "lib/stubs");
  return folders;
}

DriverCopy describe_copy(const fs::path& path, const fs::path& real) {
  DriverCopy copy{path};
  fs::path folder = real.parent_path();
  if (folder.filename().native().starts_with("lib")) folder = folder.parent_path();
  if (folder.filename() == "stubs") copy.kind = DriverCopy::Kind::stub;
  if (folder.filename() == "compat" || folder.filename() == "cuda-compat")
    copy.kind = DriverCopy::Kind::compatibility;
  const std::string name = real.filename();
  if (const auto version = text_after(name, "libcuda.so."); parse_driver(version))
    copy.version = version;
  return copy;
}

}  // namespace

std::string_view to_string(DriverCopy::Kind kind) {
  constexpr std::string_view names[] = {"driver", "stub", "compatibility"};
  return names[static_cast<size_t>(kind)];
}

std::vector<fs::path> library_search_path() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof sizes + 1, sizes);
  if (dlinfo(program, RTLD_DI_SERINFO, storage.data()) != 0) return {};
  std::vector<fs::path> places;
  const Dl_serpath* entries = storage[0].dls_serpath;
  places.reserve(sizes.dls_cnt + 1);
  for (unsigned i = 0; i < sizes.dls_cnt; ++i) places.emplace_back(entries[i].dls_name);

  // The cache comes after LD_LIBRARY_PATH, and the linker does not list it.
  const std::string variable = environment_variable("LD_LIBRARY_PATH").value_or("");
  auto position = places.begin();
  for (const std::string_view folder : split(variable, ":;"))
    if (const auto found = std::ranges::find(places, (fs::path(folder) / "").parent_path());
        found != places.end())
      position = std::max(position, found + 1);
  places.insert(position, "/etc/ld.so.cache");
  return places;
}

std::vector<DriverCopy> find_driver_copies(const fs::path& loaded,
                                           const std::vector<fs::path>& toolkit_roots) {
  std::vector<fs::path> folders = library_search_path();
  std::ranges::copy(folders_in_linker_cache(), std::back_inserter(folders));
  // Where WSL and container runtimes put the host's.
  folders.insert(folders.end(), {"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64"});
  for (const fs::path& root : toolkit_roots)
    std::ranges::copy(folders_of_toolkit(root), std::back_inserter(folders));

  std::vector<DriverCopy> copies;
  std::set<fs::path> seen;
  const auto add = [&](const fs::path& path) {
    const fs::path real = real_path(path);
    if (!real.empty() && seen.insert(real).second) copies.push_back(describe_copy(path, real));
  };
  if (!loaded.empty()) add(loaded);
  if (!copies.empty()) copies[0].loaded = true;
  for (const fs::path& folder : folders)
    for (const char* name : {"libcuda.so.1", "libcuda.so"}) add(folder / name);
  return copies;
}

std::string kernel_module_version() {
  // Unlike /proc/driver/nvidia, this takes no lock in a driver that may be stuck.
  return std::string(trim(try_read_file("/sys/module/nvidia/version").value_or("")));
}

}  // namespace cubinet::diagnose
