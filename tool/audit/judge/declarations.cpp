#include "audit/judge/declarations.h"

#include <algorithm>
#include <unordered_set>

#include "core/selection.h"

namespace cubinet::audit {
namespace {

bool is_planned_input(const FoundModule& module) { return module.link_input && module.declared; }

}  // namespace

bool is_planned(const FoundModule& module, const FoundFile& file) {
  return module.declared ||
         (module.section == ".nv_fatbin" && std::ranges::any_of(file.modules, is_planned_input));
}

const FoundModule* find_emptied_link(const FoundFile& file, const Device& device) {
  std::unordered_set<std::string_view> expected;
  for (const FoundModule& module : file.modules)
    if (is_planned_input(module) && !is_declared_gap(*module.declared, device.sm))
      for (const FoundKernel& kernel : module.kernels) expected.insert(kernel.symbol);
  if (expected.empty()) return nullptr;

  const auto is_expected = [&](const FoundKernel& kernel) {
    return expected.contains(kernel.symbol);
  };
  const auto is_for_other_gpus = [&](const FoundImage& image) {
    return judge_target(image.traits.target, device).fit == Fit::no;
  };
  const FoundModule* link = nullptr;
  for (const FoundModule& module : file.modules) {
    if (module.section != ".nv_fatbin" || module.declared) continue;
    if (std::ranges::any_of(module.kernels, is_expected)) return nullptr;
    if (module.lacks_kernels() && std::ranges::all_of(module.images, is_for_other_gpus))
      link = &module;
  }
  return link;
}

void apply_declarations(const FoundFile& file, int sm, std::vector<Choice>& choices) {
  std::unordered_set<std::string_view> left_out;
  for (const FoundModule& module : file.modules)
    if (module.declared && is_declared_gap(*module.declared, sm))
      for (const FoundKernel& kernel : module.kernels) left_out.insert(kernel.symbol);

  for (Choice& choice : choices) {
    const FoundModule& module = *choice.module;
    // A device link has no note of its own.
    if (!module.declared && !module.manifest)
      std::erase_if(choice.stubs, [&](const Stub& stub) {
        return stub.body == Body::absent && left_out.contains(module.kernels[stub.kernel].symbol);
      });
    if (choice.stubs.empty() || !is_planned(module, file)) continue;
    // The images are those of the whole fleet, so no pool has lost what none of them has.
    std::erase_if(choice.stubs, [](const Stub& stub) { return stub.is_blanked_out; });
    for (Stub& stub : choice.stubs) stub.guarded = false;
  }
}

}  // namespace cubinet::audit
