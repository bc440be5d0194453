#include "sample_bundle.h"

#include "formats/bundle/writer.h"
#include "util/text.h"

namespace cubinet::test {

std::string SampleBundle::write_sample(const fs::path& file, const Arguments& targets,
                                       const std::string& module) const {
  Manifest manifest{.name = "ops", .modules = {{.name = module}}};
  std::vector<std::string> fatbins;
  for (const std::string& target : targets) {
    manifest.modules[0].variants.push_back(
        {.source = "scale.cu", .images = {{.traits = {*parse_target(target)}}}});
    fatbins.push_back(read_file(sample(target + ".fatbin")));
  }
  formats::write_bundle(path(file), manifest, {fatbins.begin(), fatbins.end()});
  return read(file);
}

Arguments SampleBundle::cuobjdump_targets(const fs::path& file) const {
  constexpr std::string_view arch = "arch = sm_";
  const std::string dump = must_run({oracle("cuobjdump"), file});
  Arguments targets;
  std::string prefix;
  for (const std::string_view line : lines(dump)) {
    if (line.starts_with("Fatbin ")) prefix = contains(line, "ptx") ? "compute_" : "sm_";
    if (line.starts_with(arch)) targets.push_back(prefix + std::string(line.substr(arch.size())));
  }
  return targets;
}

}  // namespace cubinet::test
