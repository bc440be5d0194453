#include "bundle/manifest/parameter_checks.h"

#include <algorithm>
#include <map>
#include <set>

#include "bundle/codes.h"
#include "fleet/plan/prebuilt.h"
#include "formats/demangle.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

std::string describe_parameters(const Variant& variant, const Image& image, const Kernel& kernel) {
  const auto sizes = transformed(kernel.parameters, [](auto& p) { return std::to_string(p.size); });
  return fmt::format("`{}` for {} takes ({}) bytes", variant.source, image.traits.target,
                     join(sizes, ", "));
}

struct Definition {
  const Variant* variant;
  const Image* image;
  const Kernel* kernel;
};

// Triton 3.6 appends two pointers to every kernel, and some earlier releases one.
bool has_scratch_pointers(const Definition& prebuilt, const Definition& other) {
  const std::vector<Parameter>& own = prebuilt.kernel->parameters;
  const std::vector<Parameter>& theirs = other.kernel->parameters;
  if (!fleet::is_prebuilt(*prebuilt.variant) || own.size() <= theirs.size() ||
      own.size() > theirs.size() + 2)
    return false;
  for (size_t i = 0; i < own.size(); ++i)
    if (own[i].size != (i < theirs.size() ? theirs[i].size : sizeof(uint64_t))) return false;
  return true;
}

std::vector<std::string> advice_on_parameters(const Definition& a, const Definition& b) {
  if (!fleet::is_prebuilt(*a.variant) && !fleet::is_prebuilt(*b.variant))
    return {"declare the kernel in one header, with types that do not depend on the target"};
  for (const auto& [longer, shorter] : {std::pair(a, b), std::pair(b, a)}) {
    if (!has_scratch_pointers(longer, shorter)) continue;
    const size_t more = longer.kernel->parameters.size() - shorter.kernel->parameters.size();
    if (fleet::is_prebuilt(*shorter.variant))
      return {
          "make both with one release of their compiler: Triton's differ in how many scratch "
          "pointers they append"};
    return {fmt::format(
        "Triton appends scratch pointers to a kernel's own parameters; if it made "
        "`{}`, add {} to the kernel in `{}`, and pass null",
        longer.variant->source, count_of(more, "`void*` parameter"), shorter.variant->source)};
  }
  return {"give both the same parameters, or make the prebuilt file again if it is out of date",
          "Triton leaves out `constexpr` parameters, and appends two scratch pointers"};
}

// Other types, or other linkage, make another symbol, so the two would pass for unrelated kernels.
// Between sources, the scanner finds that. Templates rightly differ in what is instantiated.
void check_prebuilt_symbols(const Module& module, std::vector<Diagnostic>& diagnostics) {
  std::map<std::string, std::map<const Variant*, std::set<std::string>>> by_name;
  for (const Variant& variant : module.variants)
    for (const Image& image : variant.images)
      for (const Kernel& kernel : image.kernels)
        if (!contains(kernel.name, "<"))
          by_name[kernel.name][&variant].insert(formats::demangle(kernel.symbol));

  for (const auto& [name, definitions] : by_name) {
    const auto ours = std::ranges::find_if(
        definitions, [](auto& each) { return fleet::is_prebuilt(*each.first); });
    if (ours == definitions.end()) continue;
    const auto theirs = std::ranges::find_if(definitions, [&](auto& each) {
      return std::ranges::find_first_of(each.second, ours->second) == each.second.end();
    });
    if (theirs == definitions.end()) continue;
    const auto note = [](auto& side) {
      return fmt::format("`{}` has `{}`", side.first->source, *side.second.begin());
    };
    const bool is_linkage = ours->second.contains(name) || theirs->second.contains(name);
    diagnostics.push_back(
        {.code = code::parameters_differ,
         .problem = fmt::format("kernel `{}` of module `{}` does not always have the same symbol",
                                name, module.name),
         .notes = {note(*ours), note(*theirs)},
         .helps = {is_linkage ? "declare it `extern \"C\"` in every CUDA source"
                              : "give both the same types, or make the prebuilt file again"}});
  }
}

void check_sizes(const Module& module, std::vector<Diagnostic>& diagnostics) {
  std::map<std::string_view, Definition> firsts;
  std::set<std::string_view> reported;
  for (const Variant& variant : module.variants) {
    for (const Image& image : variant.images) {
      for (const Kernel& kernel : image.kernels) {
        const Definition own{&variant, &image, &kernel};
        const Definition& first = firsts.emplace(kernel.symbol, own).first->second;
        if (std::ranges::equal(first.kernel->parameters, kernel.parameters, {}, &Parameter::size,
                               &Parameter::size) ||
            !reported.insert(kernel.symbol).second)
          continue;
        diagnostics.push_back(
            {.code = code::parameters_differ,
             .problem =
                 fmt::format("kernel `{}` of module `{}` does not always have the same parameters",
                             kernel.name, module.name),
             .notes = {describe_parameters(*first.variant, *first.image, *first.kernel),
                       describe_parameters(variant, image, kernel)},
             .helps = advice_on_parameters(first, own)});
      }
    }
  }
}

// Not an error, since `void*` in one variant and `float*` in another can be meant.
void check_types(const Module& module, std::vector<Diagnostic>& diagnostics) {
  std::map<std::pair<std::string_view, size_t>, Definition> firsts;
  std::set<std::string_view> reported;
  const auto compare = [&](const Definition& own, size_t index) {
    const Kernel& kernel = *own.kernel;
    const auto type_in = [&](const Definition& each) {
      return each.kernel->parameters[index].type;
    };
    if (type_in(own).empty()) return;
    const Definition& first = firsts.try_emplace({kernel.symbol, index}, own).first->second;
    if (type_in(first) == type_in(own) || !reported.insert(kernel.symbol).second) return;
    const auto note = [&](const Definition& each) {
      return fmt::format("`{}` for {} takes `{}`", each.variant->source, each.image->traits.target,
                         type_in(each));
    };
    diagnostics.push_back(as_warning(
        {.code = code::parameters_differ,
         .problem = fmt::format("parameter {} of kernel `{}` does not always have the same type",
                                index + 1, kernel.name),
         .notes = {note(first), note(own)},
         .helps = {"give it one type; until then, a launch from Python cannot check it"}}));
  };
  for (const Variant& variant : module.variants)
    for (const Image& image : variant.images)
      for (const Kernel& kernel : image.kernels)
        for (size_t i = 0; i < kernel.parameters.size(); ++i)
          compare({&variant, &image, &kernel}, i);
}

}  // namespace

std::vector<Diagnostic> compare_parameters(const Module& module) {
  std::vector<Diagnostic> diagnostics;
  check_sizes(module, diagnostics);
  if (std::ranges::any_of(module.variants, fleet::is_prebuilt))
    check_prebuilt_symbols(module, diagnostics);
  if (diagnostics.empty()) check_types(module, diagnostics);
  return diagnostics;
}

}  // namespace cubinet::bundle
