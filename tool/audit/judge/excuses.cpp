#include "audit/judge/excuses.h"

#include <algorithm>
#include <map>
#include <set>

#include "audit/codes.h"
#include "audit/judge/optional_libraries.h"
#include "audit/judge/stable_names.h"
#include "audit/read/setup_files.h"
#include "audit/read/walk.h"
#include "core/gpu.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// How long the word at the start is, if it is one such as `sm90a`, `cuda_v12`, `cu12.8` or
// `hopper`.
size_t variant_word_length(std::string_view text) {
  const auto ends_at = [&](size_t end) {
    return end == text.size() || !is_alphanumeric(text[end]);
  };
  for (const Generation& generation : known_generations()) {
    const std::string_view name = generation.name;
    if (lowercase(name) == text.substr(0, name.size()) && ends_at(name.size())) return name.size();
  }
  const size_t digits = text.find_first_of("0123456789");
  if (digits == std::string_view::npos) return 0;
  std::string_view prefix = text.substr(0, digits);
  if (prefix.ends_with('v')) prefix.remove_suffix(1);
  if (prefix.ends_with('_') || prefix.ends_with('-')) prefix.remove_suffix(1);
  if (!is_one_of(prefix, {"sm", "cc", "compute", "cu", "cuda"})) return 0;
  size_t end = digits;
  while (end < text.size() && (is_digit(text[end]) || (text[end] == '.' && end + 1 < text.size() &&
                                                       is_digit(text[end + 1]))))
    ++end;
  if (end - digits < 2) return 0;
  if (!ends_at(end) && contains("afx", text.substr(end, 1))) ++end;
  return ends_at(end) ? end : 0;
}

bool is_loose_device_code(const FoundFile& file) {
  return file.kind == FileKind::cubin || file.kind == FileKind::fatbin ||
         file.kind == FileKind::ptx || file.kind == FileKind::tile_ir ||
         file.kind == FileKind::other;
}

bool is_only(Code code, const FileVerdict& judged) {
  return judged.obstacles.size() == 1 && judged.obstacles[0].code == code;
}

bool are_builds_of_one_file(const FoundFile& a, const FoundFile& b) {
  if (stable_file_name(a) != stable_file_name(b)) return false;
  std::set<std::string> kernels;
  for (const FoundModule& module : a.modules)
    for (const FoundKernel& kernel : module.kernels) kernels.insert(stable_symbol(kernel.symbol));
  const size_t all = kernels.size();
  for (const FoundModule& module : b.modules)
    for (const FoundKernel& kernel : module.kernels) kernels.erase(stable_symbol(kernel.symbol));
  return kernels.size() * 2 <= all;
}

bool has_code_for_gpu(const FileVerdict& judged) {
  const auto is_missing = [](const Choice& choice) {
    return choice.verdict == Verdict::fails && !choice.guarded && !is_drivers_fault(choice);
  };
  return std::ranges::none_of(judged.choices, is_missing);
}

// Files with a key in common are builds of the same thing. A file without host code has one target,
// so packages have many such, under any names: those are alike if they have the same kernel.
std::vector<std::string> keys_of(const FoundFile& file) {
  std::vector<std::string> keys{without_variant_words(file.location.root + file.location.path)};
  if (is_loose_device_code(file))
    for (const FoundModule& module : file.modules)
      for (const FoundKernel& kernel : module.kernels)
        keys.push_back(without_variant_words(kernel.symbol));
  return keys;
}

class ExcuseFinder {
 public:
  ExcuseFinder(const Inventory& inventory, const fleet::Pool& pool, const CheckPolicy& policy,
               const std::vector<FileVerdict>& judged)
      : pool_(pool), policy_(policy) {
    const std::string cpu = pool.cpu();
    for (size_t i = 0; i < judged.size(); ++i) {
      const FoundFile& file = inventory.files[i];
      if (judged[i].passed_over) continue;
      if (!file.machine.empty() && file.machine == cpu) for_this_cpu_.push_back(&file);
      if (!file.machine.empty() && !file.host.is_windows) for_linux_.insert(file.package.get());
      has_other_kernels_ =
          has_other_kernels_ || (file.may_have_kernels() && find_optional_library(file) == nullptr);
      if (judged[i].verdict > Verdict::jit || judged[i].view == View::strict) continue;
      if (file.host.provides) running_libraries_.insert(file.host.provides->stem);
      for (std::string& key : keys_of(file)) {
        const Build build{judged[i].verdict, !judged[i].choices.empty()};
        best_builds_[{file.package.get(), std::move(key)}].push_back(build);
      }
    }
  }

  // As a clause; empty if there is none.
  std::string excuse(const FoundFile& file, const FileVerdict& judged) const {
    if (judged.verdict == Verdict::native) return {};
    for (const PolicyRule& rule : policy_.rules)
      if (rule.optional && rule.covers(pool_) && rule.covers(file))
        return "the policy makes it optional: " + rule.reason;
    if (is_only(code::wrong_cpu, judged) && has_build_for_this_cpu(file))
      return "there is a build for this CPU too";
    if (judged.view == View::strict) return {};
    if (file.is_third_party())
      if (const std::string_view role = idle_role(file, judged); !role.empty())
        return std::string(role);
    if (has_better_build(file, judged)) return "another build of it serves the pool";
    if (file.host.provides && is_only(code::driver_obstacle, judged) &&
        running_libraries_.contains(file.host.provides->stem))
      return "an older version of it serves the pool";
    const OptionalLibrary* library = has_other_kernels_ ? find_optional_library(file) : nullptr;
    if (!library || (library->is_chosen_by_gpu && has_code_for_gpu(judged))) return {};
    return fmt::format("it is optional, and only for {}", library->purpose);
  }

 private:
  struct Build {
    Verdict verdict;
    bool has_kernels;
  };

  static std::string platforms_of(const FoundFile& file) {
    return file.location.image.substr(0, file.location.image.rfind('#'));
  }

  // As in a folder of wheels, or an image with several platforms.
  bool has_build_for_this_cpu(const FoundFile& file) const {
    return std::ranges::any_of(for_this_cpu_, [&](const FoundFile* other) {
      if (other->kind == FileKind::image && other->location.image != file.location.image)
        return platforms_of(*other) == platforms_of(file);
      if (file.kind == FileKind::image) return false;
      const bool has_same_package = file.package && other->package
                                        ? file.package->name == other->package->name
                                        : file.package == other->package;
      const bool is_other_wheel = file.package != other->package && has_same_package &&
                                  file.package->source == Package::Source::packed &&
                                  other->package->source == Package::Source::packed;
      return is_other_wheel || (has_same_package && are_builds_of_one_file(file, *other));
    });
  }

  // For what an installed package has, and no process loads in its ordinary use.
  std::string_view idle_role(const FoundFile& file, const FileVerdict& judged) const {
    if (file.package->source == Package::Source::cached) return "it is in an installer's cache";
    if (file.kind == FileKind::static_archive || file.kind == FileKind::object)
      return "it is only input to a link";
    if (file.host.is_windows && for_linux_.contains(file.package.get())) return "it is for Windows";
    if (matches_any('/' + file.location.path,
                    {"*/site-packages/*/tests/*", "*/site-packages/*/test/*", "*/demo_suite/*"}))
      return "it is a test or a sample";
    if (is_only(code::missing_library, judged) && judged.obstacles[0].lacks_add_on &&
        !file.may_have_kernels())
      return "it is a plugin for a library that is not installed";
    return {};
  }

  bool has_better_build(const FoundFile& file, const FileVerdict& judged) const {
    const auto is_better = [&](const Build& build) {
      return build.verdict < judged.verdict && (build.has_kernels || !file.may_have_kernels());
    };
    const auto is_served = [&](const std::string& key) {
      const auto found = best_builds_.find({file.package.get(), key});
      return found != best_builds_.end() && std::ranges::any_of(found->second, is_better);
    };
    const std::vector<std::string> keys = keys_of(file);
    return is_served(keys[0]) ||
           (keys.size() > 1 && std::all_of(keys.begin() + 1, keys.end(), is_served));
  }

  const fleet::Pool& pool_;
  const CheckPolicy& policy_;
  std::vector<const FoundFile*> for_this_cpu_;
  std::set<const Package*> for_linux_;
  std::set<std::string> running_libraries_;
  std::map<std::pair<const Package*, std::string>, std::vector<Build>> best_builds_;
  bool has_other_kernels_ = false;  // than those of optional libraries
};

}  // namespace

void find_excuses(const Inventory& inventory, const fleet::Pool& pool, const CheckPolicy& policy,
                  std::vector<FileVerdict>& files) {
  const ExcuseFinder finder(inventory, pool, policy, files);
  for (size_t i = 0; i < files.size(); ++i)
    files[i].excuse = finder.excuse(inventory.files[i], files[i]);
}

std::string without_variant_words(std::string_view path) {
  const std::string lower = lowercase(path);
  std::string kept;
  for (size_t at = 0; at < lower.size();) {
    const bool starts_word = at == 0 || !is_alphanumeric(lower[at - 1]);
    const size_t length = starts_word ? variant_word_length(std::string_view(lower).substr(at)) : 0;
    if (length == 0) {
      kept += lower[at++];
      continue;
    }
    // One of the marks around the word goes with it.
    at += length;
    if (!kept.empty() && kept.back() != '/')
      kept.pop_back();
    else if (at < lower.size() && lower[at] != '.')
      ++at;
  }
  return kept;
}

}  // namespace cubinet::audit
