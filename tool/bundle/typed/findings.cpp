#include "bundle/typed/findings.h"

#include <algorithm>
#include <set>

#include "bundle/codes.h"
#include "core/verdict.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// What ptxas gives a kernel that only exits. Clang's view is believed only if the cubin agrees.
constexpr uint32_t registers_of_an_empty_kernel = 4;

std::string signature_of(const MatchedKernel& match) {
  const auto type_of = [](const facts::Parameter& parameter) { return parameter.type.name; };
  return '(' + join(transformed(match.source->parameters, type_of), ", ") + ')';
}

class SourceChecker {
 public:
  SourceChecker(const ScannedModule& scanned, const fs::path& directory)
      : scanned_(scanned), directory_(directory) {}

  std::vector<Diagnostic> check(const std::vector<PlannedPool>& pools) {
    std::map<std::string, Overloads> by_name;
    for (const auto& [symbol, all] : scanned_.kernels) {
      if (!std::ranges::all_of(all,
                               [](auto& s) { return s.source && !s.source->in_system_header; }))
        continue;
      compare_layouts(all);
      find_empty_bodies(all, pools);
      for (const MatchedKernel& match : all)
        by_name[match.compiled->name][match.image].push_back(&match);
    }
    for (const auto& [name, overloads] : by_name) compare_overloads(overloads);
    return std::move(findings_);
  }

 private:
  using Overloads = std::map<const Image*, std::vector<const MatchedKernel*>>;

  std::string location_of(const MatchedKernel& match) const {
    return absolute_location(directory_, match.source->location);
  }

  void report_signatures(const MatchedKernel& a, const MatchedKernel& b) {
    const auto note = [&](const MatchedKernel& side) {
      return fmt::format("in {} it takes {}, at {}", side.place(), signature_of(side),
                         location_of(side));
    };
    findings_.push_back(as_warning(
        {.code = code::signature_differs,
         .problem =
             fmt::format("kernel `{}` of module `{}` does not always have the same signature",
                         a.source->name, scanned_.module->name),
         .location = location_of(b),
         .notes = {note(a), note(b)},
         .helps = {
             "declare the kernel in one header, with types that do not depend on the target"}}));
  }

  // Where the first parameter that differs has its type defined.
  std::string definition_at_odds(const MatchedKernel& side, const MatchedKernel& rival) const {
    for (size_t i = 0; i < side.source->parameters.size(); ++i) {
      const facts::Type& type = side.source->parameters[i].type;
      if (type.kind == facts::Type::Kind::defined &&
          describe_layout("", type, *side.view) !=
              describe_layout("", rival.source->parameters[i].type, *rival.view))
        return absolute_location(directory_, side.view->definitions.at(type.name).location);
    }
    return location_of(side);
  }

  void compare_layouts(const std::vector<MatchedKernel>& all) {
    const MatchedKernel& first = all.front();
    const std::vector<std::string> expected = describe_layout(first);
    for (const MatchedKernel& other : all) {
      if (other.source == first.source) continue;
      if (signature_of(other) != signature_of(first)) {
        report_signatures(first, other);
        return;
      }
      const std::vector<std::string> layout = describe_layout(other);
      const auto [ours, theirs] = std::ranges::mismatch(expected, layout);
      if (ours == expected.end() || theirs == layout.end()) continue;
      findings_.push_back(as_warning(
          {.code = code::layout_differs,
           .problem = fmt::format(
               "the arguments of kernel `{}` of module `{}` do not always have the same layout",
               first.source->name, scanned_.module->name),
           .location = location_of(other),
           .notes = {fmt::format("in {}, {}; see {}", first.place(), *ours,
                                 definition_at_odds(first, other)),
                     fmt::format("in {}, {}; see {}", other.place(), *theirs,
                                 definition_at_odds(other, first))},
           .helps = {"the host passes the same bytes to both: define the type once, outside any "
                     "`__CUDA_ARCH__` guard"}}));
      return;
    }
  }

  static const MatchedKernel* only_in(const std::vector<const MatchedKernel*>& side,
                                      const Image& other) {
    const auto found = std::ranges::find_if(side, [&](const MatchedKernel* each) {
      return !other.find_kernel(each->compiled->symbol);
    });
    return found == side.end() ? nullptr : *found;
  }

  // An overload that only some targets add is no change of signature.
  void compare_overloads(const Overloads& overloads) {
    auto images = transformed(overloads, [](const auto& entry) { return entry.second; });
    // Variants lie in one vector and so do the images of each, so this is the manifest's order.
    std::ranges::sort(images, {},
                      [](auto& all) { return std::pair(all[0]->variant, all[0]->image); });
    for (const auto& ours : images) {
      for (const auto& theirs : images) {
        const MatchedKernel* a = only_in(ours, *theirs[0]->image);
        const MatchedKernel* b = only_in(theirs, *ours[0]->image);
        if (a == nullptr || b == nullptr || signature_of(*a) == signature_of(*b)) continue;
        report_signatures(*a, *b);
        return;
      }
    }
  }

  void find_empty_bodies(const std::vector<MatchedKernel>& all,
                         const std::vector<PlannedPool>& pools) {
    if (std::ranges::none_of(all, [](auto& each) { return each.source->is_empty; })) return;
    std::map<std::string, std::pair<const MatchedKernel*, std::vector<std::string>>> by_location;
    for (const PlannedPool& pool : pools) {
      const auto ranked = rank_images(*scanned_.module, all[0].compiled->symbol, pool.device());
      if (!may_run(verdict_of(ranked))) continue;
      const auto chosen = std::ranges::find(all, ranked[0].image, &MatchedKernel::image);
      if (chosen == all.end() || !is_guarded_empty(*chosen, all)) continue;
      auto& [match, names] = by_location[location_of(*chosen)];
      if (!match) match = &*chosen;
      names.push_back(fmt::format("`{}` (sm_{})", pool.name, pool.sm));
    }
    for (const auto& [location, found] : by_location) {
      // One finding speaks for all the instantiations of a template.
      if (reported_.emplace(location, found.second).second)
        report_empty(*found.first, found.second);
    }
  }

  static bool is_guarded_empty(const MatchedKernel& chosen, const std::vector<MatchedKernel>& all) {
    if (!chosen.source->is_empty || chosen.compiled->registers > registers_of_an_empty_kernel)
      return false;
    return !chosen.source->guard.empty() ||
           std::ranges::any_of(all, [&](const MatchedKernel& other) {
             return other.variant == chosen.variant && !other.source->is_empty;
           });
  }

  void report_empty(const MatchedKernel& match, const std::vector<std::string>& pools) {
    const std::string& guard = match.source->guard;
    findings_.push_back(as_warning(
        {.code = code::guarded_empty,
         .problem = fmt::format("kernel `{}` does nothing on {} {}", match.source->name,
                                pools.size() == 1 ? "pool" : "pools", list_in_words(pools)),
         .location = location_of(match),
         .notes = {fmt::format(
             "in {}, {} leaves its body empty, and a launch would still succeed", match.place(),
             guard.empty() ? "a guard on the target"
                           : "the guard at " + absolute_location(directory_, guard))},
         .helps = {"add an `#else` branch, or move the kernel to a module that has `requires` and "
                   "`optional = true`"}}));
  }

  const ScannedModule& scanned_;
  const fs::path& directory_;
  std::vector<Diagnostic> findings_;
  std::set<std::pair<std::string, std::vector<std::string>>> reported_;
};

}  // namespace

std::vector<Diagnostic> check_sources(const ScannedModule& scanned,
                                      const std::vector<PlannedPool>& pools,
                                      const fs::path& directory) {
  return SourceChecker(scanned, directory).check(pools);
}

}  // namespace cubinet::bundle
