#include "fleet/plan/toolkit_advice.h"

#include <algorithm>

#include "core/gpu.h"
#include "fleet/codes.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

constexpr Version oldest_advised{11, 8};
constexpr Version first_with_arch_suffix{12, 0};
constexpr Version first_with_family_suffix{12, 9};

bool would_serve(Version toolkit, const Pool& pool) {
  const Lifetime life{first_toolkit_with(pool.target()), last_toolkit_with(pool.sm)};
  return life.first && life.includes(toolkit) &&
         judge({pool.target(), toolkit}, pool.device()).fit == Fit::yes;
}

}  // namespace

std::optional<Version> first_toolkit_with(const Target& target) {
  const int first_name = target.sm == thor_sm ? thor_old_sm : target.sm;
  return lifetime_of({target.kind, first_name, target.suffix}).first;
}

std::optional<Version> last_toolkit_with(int sm) {
  return lifetime_of({ImageKind::cubin, current_sm(sm)}).last;
}

Lifetime lifetime_of(const Target& target) {
  if (target.sm < known_generations().front().sm)
    return {std::nullopt, target.sm < 30 ? Version{8, 0} : Version{10, 2}};
  const Generation* generation = find_generation(target.sm);
  if (!generation) return {};
  Lifetime life{generation->first_toolkit};
  if (target.suffix != Suffix::none)
    life.first = std::max(*life.first, target.suffix == Suffix::arch ? first_with_arch_suffix
                                                                     : first_with_family_suffix);
  if (generation->last_toolkit.known()) life.last = generation->last_toolkit;
  return life;
}

Diagnostic unsupported_target(const Pool& pool, const toolkit::Toolkit& toolkit,
                              bool jit_would_serve) {
  const std::string target = to_string(pool.target());
  const bool removed = pool.sm < toolkit.targets.front().sm;
  Diagnostic diagnostic{
      .code = removed ? code::target_removed : code::toolkit_too_old,
      .problem = fmt::format("CUDA {} cannot compile for {}", toolkit.version, describe(pool)),
      .location = pool.location};
  const auto first = first_toolkit_with(pool.target());
  if (const auto last = last_toolkit_with(pool.sm); removed && last)
    diagnostic.notes.push_back(
        fmt::format("{} was removed in CUDA {}.0; {} is the last toolkit with it", target,
                    last->major + 1, *last));
  else if (first && *first > toolkit.version)
    diagnostic.notes.push_back(fmt::format("{} needs CUDA {} or later", target, *first));
  else
    diagnostic.notes.push_back(
        fmt::format("{} is not among this toolkit's targets, which run from sm_{} to sm_{}", target,
                    toolkit.targets.front().sm, toolkit.targets.back().sm));
  if (jit_would_serve)
    diagnostic.helps.emplace_back(
        "`--allow-jit` lets the pool run older PTX, which its driver compiles");
  return diagnostic;
}

std::string advise_toolkit(const std::vector<Pool>& pools) {
  std::vector<Version> serving;
  for (const CudaRelease& release : known_releases())
    if (release.cuda >= oldest_advised && release.parts != CudaRelease::driver_only &&
        std::ranges::all_of(pools,
                            [&](const Pool& pool) { return would_serve(release.cuda, pool); }))
      serving.push_back(release.cuda);
  if (serving.empty())
    return "no toolkit that cubinet knows serves the whole fleet; upgrade drivers or the toolkit, "
           "or split the fleet and build once for each part";
  std::string range = to_string(serving.front());
  if (serving.back() == newest_known_cuda())
    range += " or later";
  else if (serving.size() > 1)
    range += (serving.size() == 2 ? " or " : " to ") + to_string(serving.back());
  return fmt::format(
      "CUDA {} serves the whole fleet; choose it with `--nvcc PATH` or "
      "CMAKE_CUDA_COMPILER",
      range);
}

}  // namespace cubinet::fleet
