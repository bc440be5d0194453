#include "plan/toolkit_advice.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/gpu.h"

namespace cubinet {
namespace {

constexpr Version releases[] = {{11, 8}, {12, 0}, {12, 1}, {12, 2}, {12, 3}, {12, 4}, {12, 5},
                                {12, 6}, {12, 8}, {12, 9}, {13, 0}, {13, 1}, {13, 2}};

bool would_serve(Version toolkit, const Pool& pool) {
  const Lifetime life{first_toolkit_with(pool.target()), last_toolkit_with(pool.sm)};
  return life.first && life.includes(toolkit) &&
         judge({pool.target(), toolkit}, pool.device()).fit == Fit::yes;
}

}  // namespace

std::optional<Version> first_toolkit_with(const Target& target) {
  const Generation* generation = find_generation(target.sm);
  if (!generation) return std::nullopt;
  if (target.suffix == Suffix::family || target.sm == 103 || target.sm == 121)
    return Version{12, 9};
  return std::max(generation->first_cuda,
                  target.suffix == Suffix::arch ? Version{12, 0} : Version{});
}

std::optional<Version> last_toolkit_with(int sm) {
  if (sm < 50) return Version{11, 8};
  return sm < 75 ? std::optional(Version{12, 9}) : std::nullopt;
}

Lifetime lifetime_of(const Target& target) {
  if (target.sm == thor_sm) return {Version{13, 0}};
  if (target.sm == thor_old_sm) return {first_toolkit_with(target), Version{12, 9}};
  if (target.sm < known_generations().front().sm)
    return {std::nullopt, target.sm < 30 ? Version{8, 0} : Version{10, 2}};
  return {first_toolkit_with(target), last_toolkit_with(target.sm)};
}

Diagnostic unsupported_target(const Pool& pool, const Toolkit& toolkit, bool jit_would_serve) {
  const std::string target = to_string(pool.target());
  const bool removed = pool.sm < toolkit.targets.front().sm;
  Diagnostic diagnostic{.code = removed ? Code::target_removed : Code::toolkit_too_old,
                        .problem = fmt::format("CUDA {} cannot compile for {}",
                                               to_string(toolkit.version), describe(pool)),
                        .location = pool.location};
  const auto first = first_toolkit_with(pool.target());
  if (const auto last = last_toolkit_with(pool.sm); removed && last)
    diagnostic.notes.push_back(
        fmt::format("{} was removed in CUDA {}.0; {} is the last toolkit with it", target,
                    last->major + 1, to_string(*last)));
  else if (first && *first > toolkit.version)
    diagnostic.notes.push_back(fmt::format("{} needs CUDA {} or later", target, to_string(*first)));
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
  std::ranges::copy_if(releases, std::back_inserter(serving), [&](Version toolkit) {
    return std::ranges::all_of(pools, [&](const Pool& pool) { return would_serve(toolkit, pool); });
  });
  if (serving.empty())
    return "no toolkit that cubinet knows serves the whole fleet; upgrade drivers or the toolkit, "
           "or split the fleet and build once for each part";
  std::string range = to_string(serving.front());
  if (serving.back() == std::end(releases)[-1])
    range += " or later";
  else if (serving.size() > 1)
    range += (serving.size() == 2 ? " or " : " to ") + to_string(serving.back());
  return fmt::format(
      "CUDA {} serves the whole fleet; choose it with `--nvcc PATH` or "
      "CMAKE_CUDA_COMPILER",
      range);
}

}  // namespace cubinet
