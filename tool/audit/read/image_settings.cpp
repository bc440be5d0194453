#include "audit/read/image_settings.h"

#include <nlohmann/json.hpp>

#include "core/driver.h"
#include "util/json.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// Null if it is not there.
const Json& member(const Json& json, const char* key) {
  static const Json null;
  return json.contains(key) ? json[key] : null;
}

std::string machine_of(const Json& config) {
  const Json& name = member(config, "architecture");
  if (name == "amd64") return "x86-64";
  if (name == "arm64") return "aarch64";
  return name.is_string() && name != "unknown" ? name.get<std::string>() : "";
}

std::map<std::string, std::string> environment_of(const Json& config) {
  std::map<std::string, std::string> environment;
  for (const Json& entry : member(member(config, "config"), "Env")) {
    const std::string text = entry.is_string() ? entry.get<std::string>() : "";
    if (const size_t equals = text.find('='); equals != std::string::npos)
      environment[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return environment;
}

std::optional<CompatDriver> read_compat_driver(const SetupFile& library) {
  const auto driver = parse_driver(text_after(last_part_of(library.location.path), ".so."));
  if (!driver) return std::nullopt;
  CompatDriver compat{'/' + library.location.path, driver->branch, driver->cuda};
  const Json note = parse_shallow_json(library.text);
  if (const Json& cuda = member(note, "CUDA version"); cuda.is_string())
    compat.cuda = parse_version(cuda.get<std::string>()).value_or(compat.cuda);
  for (const Json& branch : member(note, "driver"))
    if (branch.is_number_integer()) compat.host_branches.push_back(branch.get<int>());
  return compat;
}

// NVIDIA's container hook looks in this one folder, and gives up if it has several drivers.
std::optional<CompatDriver> find_compat_driver(const std::string& image,
                                               const std::vector<SetupFile>& setup,
                                               const Links& links) {
  const std::string folder = links.resolve(image, "usr/local/cuda/compat") + '/';
  std::vector<const SetupFile*> found;
  for (const SetupFile& file : setup)
    if (file.kind == SetupFile::Kind::driver_library && file.location.root == image &&
        folder_of(file.location.path) == folder)
      found.push_back(&file);
  return found.size() == 1 ? read_compat_driver(*found[0]) : std::nullopt;
}

}  // namespace

void add_image_settings(Inventory& inventory, const std::vector<SetupFile>& setup,
                        const Links& links) {
  for (const SetupFile& file : setup) {
    if (file.kind != SetupFile::Kind::image_config) continue;
    const Json config = parse_shallow_json(file.text);
    const std::string& image = file.location.image;
    inventory.images[image] = {environment_of(config), find_compat_driver(image, setup, links)};
    inventory.files.push_back({.trail = file.trail,
                               .kind = FileKind::image,
                               .machine = machine_of(config),
                               .location = file.location});
  }
}

}  // namespace cubinet::audit
