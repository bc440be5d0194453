#include "bundle/manifest/checks.h"

#include <algorithm>
#include <map>
#include <set>

#include "bundle/codes.h"
#include "bundle/manifest/parameter_checks.h"
#include "core/launch_limits.h"
#include "core/verdict.h"
#include "fleet/codes.h"
#include "fleet/plan/declared_parameters.h"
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

// What a config says of the kernel, under the most exact of its spellings; or null.
template <typename Value>
const Value* declared_for(const Kernel& kernel, const std::map<std::string, Value>& by_name) {
  for (const std::string& spelling : spellings_of(kernel))
    if (const auto found = by_name.find(spelling); found != by_name.end()) return &found->second;
  return nullptr;
}

std::string contradiction_in(const Kernel& kernel) {
  const LaunchNeeds& needs = kernel.launch;
  const auto differs = [](const Extent& a, const Extent& b) {
    return volume(a) != 0 && volume(b) != 0 && a != b;
  };
  // nvcc accepts any size in __block_size__ and __cluster_dims__.
  if (!block_limit.allows(kernel.required_block))
    return fmt::format("its source requires a block of {}, which no GPU allows",
                       to_string(kernel.required_block));
  if (!cluster_limit.allows(kernel.required_cluster))
    return fmt::format("its source requires a cluster of {}, which no GPU allows",
                       to_string(kernel.required_cluster));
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

// Returns how the declaration contradicts the kernel, if it does.
std::string declare_types(Kernel& kernel, const std::vector<Parameter>& declared) {
  if (declared.size() != kernel.parameters.size())
    return fmt::format("it has {}, and {} declared",
                       count_of(kernel.parameters.size(), "parameter"),
                       declared.size() == 1 ? "1 is" : fmt::format("{} are", declared.size()));
  for (size_t i = 0; i < declared.size(); ++i) {
    Parameter& own = kernel.parameters[i];
    const std::string& type = declared[i].type;
    if (type.empty()) continue;
    if (fleet::can_be_declared(own.type) && own.type != type)
      return fmt::format("parameter {} is `{}`, and not `{}`", i + 1, own.type, type);
    if (own.size != declared[i].size)
      return fmt::format("parameter {} has {}, and `{}` has {}", i + 1, count_of(own.size, "byte"),
                         type, declared[i].size);
    own.type = type;
  }
  return {};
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
      const LaunchNeeds* own = declared_for(kernel, config.kernels);
      kernel.launch = own ? *own : config.launch;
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

std::vector<Diagnostic> apply_declared_types(Variant& variant, const fleet::VariantConfig& config) {
  std::map<std::string, std::string> contradictions;
  for (Image& image : variant.images) {
    for (Kernel& kernel : image.kernels) {
      const std::vector<Parameter>* own = declared_for(kernel, config.parameters);
      if (own == nullptr && !config.parameters.contains("")) continue;
      const std::vector<Parameter>& declared = own ? *own : config.parameters.at("");
      if (std::string text = declare_types(kernel, declared); !text.empty())
        contradictions.emplace(kernel.name, std::move(text));
    }
  }
  return transformed(contradictions, [&](const auto& each) {
    return Diagnostic{
        .code = code::bad_launch_needs,
        .problem =
            fmt::format("`parameters` does not fit kernel `{}`: {}", each.first, each.second),
        .location = config.location,
        .helps = {"correct the list, or give this kernel its own under [module.kernels]",
                  "Triton's kernels end with two `void*` for scratch memory"}};
  });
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
  append(diagnostics, compare_parameters(module));
  for (const PlannedPool& pool : pools) check_pool(module, pool, kernels, diagnostics);
  return diagnostics;
}

}  // namespace cubinet::bundle
