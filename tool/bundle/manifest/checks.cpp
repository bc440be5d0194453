#include "bundle/manifest/checks.h"

#include <algorithm>
#include <map>
#include <set>

#include "bundle/codes.h"
#include "core/verdict.h"
#include "fleet/codes.h"
#include "formats/demangle.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

constexpr size_t most_names = 5;

std::string to_string(const Extent& extent) {
  return fmt::format("{}x{}x{}", extent[0], extent[1], extent[2]);
}

std::string quoted_list(const std::set<std::string>& names) {
  return list_in_words(transformed(names, [](auto& name) { return '`' + name + '`'; }), most_names);
}

// From the most exact spelling to the least: the symbol, the C++ name, its template.
std::vector<std::string> spellings_of(const Kernel& kernel) {
  return {kernel.symbol, kernel.name, kernel.name.substr(0, kernel.name.find('<'))};
}

std::string contradiction_in(const Kernel& kernel) {
  const LaunchNeeds& needs = kernel.launch;
  const auto differs = [](const Extent& a, const Extent& b) {
    return volume(a) != 0 && volume(b) != 0 && a != b;
  };
  if (kernel.max_threads != 0 && volume(needs.block) > kernel.max_threads)
    return fmt::format("its block of {} threads exceeds its __launch_bounds__ of {}",
                       volume(needs.block), kernel.max_threads);
  if (differs(needs.block, kernel.required_block))
    return fmt::format("its block is {}, and its source requires {}", to_string(needs.block),
                       to_string(kernel.required_block));
  if (differs(needs.cluster, kernel.required_cluster))
    return fmt::format("its cluster is {}, and its source requires {}", to_string(needs.cluster),
                       to_string(kernel.required_cluster));
  return {};
}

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

// The host passes the same arguments whichever image is chosen.
void check_parameters(const Module& module, std::vector<Diagnostic>& diagnostics) {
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

void check_pool(const Module& module, const PlannedPool& pool,
                const std::map<std::string, std::string>& kernels,
                std::vector<Diagnostic>& diagnostics) {
  if (is_declared_gap(module, pool.sm)) return;
  const Device device = pool.device();
  const std::string where = fmt::format("pool `{}` (sm_{})", pool.name, pool.sm);

  const std::vector<Candidate> images = rank_images(module, device);
  if (!may_run(verdict_of(images))) {
    Diagnostic error{
        .code = code::unserved_pool,
        .problem = fmt::format("module `{}` has no image that runs on {}", module.name, where),
        .helps = {"add a variant for that GPU, or mark the module `optional = true`"}};
    for (const Candidate& image : images) error.notes.push_back(explain(image, device));
    diagnostics.push_back(std::move(error));
    return;
  }

  std::set<std::string_view> present;
  for (const Kernel& kernel : images.front().image->kernels) present.insert(kernel.symbol);
  std::set<std::string> missing;
  const KernelRanker ranker(module, device);
  for (const auto& [symbol, name] : kernels)
    if (!present.contains(symbol) && !may_run(verdict_of(ranker.rank(symbol))))
      missing.insert(name);
  if (missing.empty() || module.optional) return;
  diagnostics.push_back(as_warning(
      {.code = code::missing_kernel,
       .problem =
           fmt::format("on {}, module `{}` lacks {}", where, module.name, quoted_list(missing)),
       .notes = {"the module's other images have it, and a launch there would fail"},
       .helps = {"define it for every target, or move it to a module with `optional = true`"}}));
}

}  // namespace

std::vector<Diagnostic> apply_launch_needs(Variant& variant, const fleet::VariantConfig& config) {
  std::map<std::string, std::string> contradictions;
  for (Image& image : variant.images) {
    for (Kernel& kernel : image.kernels) {
      const std::vector<std::string> spellings = spellings_of(kernel);
      const auto named =
          std::ranges::find_if(spellings, [&](auto& s) { return config.kernels.contains(s); });
      kernel.launch = named == spellings.end() ? config.launch : config.kernels.at(*named);
      if (std::string text = contradiction_in(kernel); !text.empty())
        contradictions.emplace(kernel.name, std::move(text));
    }
  }

  std::vector<Diagnostic> errors;
  errors.reserve(contradictions.size());
  for (const auto& [kernel, contradiction] : contradictions)
    errors.push_back(
        {.code = code::bad_launch_needs,
         .problem = fmt::format("kernel `{}` could never launch: {}", kernel, contradiction),
         .location = config.location,
         .helps = {"change the launch needs, or give this kernel its own under [module.kernels]"}});
  return errors;
}

std::vector<Diagnostic> check_named_kernels(const Variant& variant,
                                            const std::vector<std::string>& names,
                                            const std::string& location) {
  if (names.empty()) return {};
  std::set<std::string> known;
  for (const Image& image : variant.images)
    for (const Kernel& kernel : image.kernels)
      for (std::string& spelling : spellings_of(kernel)) known.insert(std::move(spelling));

  std::vector<Diagnostic> errors;
  for (const std::string& name : names) {
    if (known.contains(name)) continue;
    const auto near = suggestions(name, {known.begin(), known.end()});
    errors.push_back({.code = code::bad_launch_needs,
                      .problem = fmt::format("`{}` has no kernel `{}`", variant.source, name),
                      .location = location,
                      .helps = {near.empty() ? "name a kernel by its symbol or its C++ name"
                                             : fmt::format("did you mean `{}`?", near[0])}});
  }
  return errors;
}

std::vector<Diagnostic> check_module(const Module& module, const std::vector<PlannedPool>& pools) {
  std::vector<Diagnostic> diagnostics;
  std::map<std::string, std::string> kernels;
  for (const Variant& variant : module.variants) {
    bool is_empty = true;
    for (const Image& image : variant.images) {
      for (const Kernel& kernel : image.kernels) kernels.emplace(kernel.symbol, kernel.name);
      is_empty = is_empty && image.kernels.empty();
    }
    if (is_empty)
      diagnostics.push_back(
          as_warning({.code = code::missing_kernel,
                      .problem = fmt::format("`{}` has no kernels", variant.source),
                      .helps = {"a kernel template is compiled only where it is instantiated"}}));
  }
  check_parameters(module, diagnostics);
  if (std::ranges::any_of(module.variants, fleet::is_prebuilt))
    check_prebuilt_symbols(module, diagnostics);
  for (const PlannedPool& pool : pools) check_pool(module, pool, kernels, diagnostics);
  return diagnostics;
}

}  // namespace cubinet::bundle
