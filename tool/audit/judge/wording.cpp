#include "audit/judge/wording.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "audit/codes.h"
#include "core/gpu.h"
#include "fleet/codes.h"
#include "formats/demangle.h"
#include "formats/tile_ir.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr size_t few = 4;
constexpr uint64_t jit_cache_size = uint64_t{1} << 30;

class Counter {
 public:
  void add(const std::string& item) {
    ++counts_[item];
    ++total_;
  }

  std::vector<std::pair<std::string, size_t>> most_common() const {
    std::vector<std::pair<std::string, size_t>> sorted(counts_.begin(), counts_.end());
    std::ranges::stable_sort(sorted, std::greater(), [](const auto& item) { return item.second; });
    sorted.resize(std::min(sorted.size(), few));
    return sorted;
  }

  // `a (3), b and 5 more`, counting every occurrence among the rest.
  std::string summary() const {
    std::vector<std::string> shown;
    size_t rest = total_;
    for (const auto& [item, count] : most_common()) {
      shown.push_back(count == 1 ? item : fmt::format("{} ({})", item, count));
      rest -= count;
    }
    if (rest != 0) shown.push_back(fmt::format("{} more", rest));
    return list_in_words(shown);
  }

 private:
  std::map<std::string, size_t> counts_;
  size_t total_ = 0;
};

std::string_view what_it_does(Body stub) {
  constexpr std::string_view phrases[] = {"absent from", "empty in", "only printing in",
                                          "always trapping in", "always asserting in"};
  return phrases[static_cast<size_t>(stub)];
}

bool is_tile_code(const Choice* choice) {
  return choice->image != nullptr &&
         (choice->image->is(ImageKind::tile) || choice->image->traits.tile_cubin);
}

class Describer {
 public:
  Describer(Finding& finding, const CheckResult& result)
      : finding_(finding),
        result_(result),
        out_(finding.diagnostic),
        first_(result.pools[finding.pools[0]]) {
    for (const AffectedKernel& affected : finding.kernels) {
      if (choices_.empty() || choices_.back() != affected.choice)
        choices_.push_back(affected.choice);
      if (affected.kernel) symbols_.push_back(affected.kernel->symbol);
    }
  }

  void run() {
    out_.code = finding_.code;
    out_.location = finding_.file->path();
    if (!finding_.fails_check || result_.no_fleet)
      out_.severity = finding_.code == code::needs_jit ? Severity::note : Severity::warning;
    if (finding_.obstacle)
      describe_obstacle(*finding_.obstacle);
    else if (finding_.code == code::needs_jit)
      describe_jit();
    else
      describe_kernels();
    out_.problem.insert(0, label_of(*finding_.file));
  }

 private:
  void describe_kernels() {
    const bool is_whole_release =
        is_theirs() && choices_.size() == choices_in_file() && finding_.verdict == Verdict::fails;
    if (!symbols_.empty() && !is_whole_release)
      out_.notes.push_back("kernels: " + name_kernels(symbols_));
    if (!is_theirs()) note_origins();
    if (finding_.code == code::no_usable_image)
      describe_missing();
    else if (finding_.code == code::other_generation)
      describe_other_generation();
    else if (finding_.code == code::driver_obstacle)
      describe_driver();
    else if (finding_.code == code::undecided)
      describe_undecided();
    else
      describe_stubs();
  }

  std::string file() const { return result_.quoted_name(*finding_.file); }
  const FileVerdict& judged_for(size_t pool) const { return result_.judged(*finding_.file, pool); }
  const FileVerdict& judged() const { return judged_for(finding_.pools[0]); }
  std::string pools() const { return name_pools(finding_.pools, result_); }

  // Whether the reader cannot rebuild the file.
  bool is_theirs() const {
    const auto& package = finding_.file->package;
    return package && (!package->is_own() || judged().view == View::consumer);
  }

  std::string another_build(const std::string& which) const {
    return fmt::format("install a build of {} {}", finding_.file->package->name, which);
  }

  std::string older_toolkit() const {
    const int major = judged().device.driver.cuda.major;
    return is_theirs() ? another_build(fmt::format("for CUDA {}", major))
                       : fmt::format("rebuild with a CUDA {} toolkit", major);
  }

  void advise_driver(Version needed) {
    if (const Driver last = with_newest_driver({first_.pool.sm}).driver;
        !last.stated() || last.cuda >= needed)
      out_.helps.push_back(fmt::format("move the {} to {} or later",
                                       finding_.pools.size() == 1 ? "pool" : "pools",
                                       describe_driver_for(needed)));
  }

  void describe_obstacle(const HostObstacle& obstacle) {
    const bool is_everywhere = finding_.pools.size() == result_.pools.size() &&
                               (result_.no_fleet || result_.pools.size() > 2);
    out_.problem = fmt::format("{} {} run on {}: {}", file(),
                               obstacle.verdict == Verdict::fails ? "cannot" : "may not",
                               is_everywhere ? "any pool" : pools(), obstacle.clause);
    out_.notes = obstacle.notes;
    if (!obstacle.cuda.known()) {
      out_.helps = {obstacle.help};
      return;
    }
    advise_driver(obstacle.cuda);
    out_.helps.push_back("or " + older_toolkit());
  }

  size_t choices_in_file() const { return judged().choices.size(); }

  // "`libattn.so`", or "3 of the 40 modules in `libattn.so`".
  std::string share() const {
    if (choices_.size() == choices_in_file()) return file();
    return fmt::format("{} of the {} modules in {}", choices_.size(), choices_in_file(), file());
  }

  bool in_bundle() const { return choices_[0]->module->manifest.has_value(); }

  void note_origins() {
    std::vector<std::string> names;
    std::unordered_set<std::string_view> seen;
    for (const Choice* choice : choices_) {
      const FoundModule& module = *choice->module;
      const std::string& name =
          module.member.empty() || module.manifest ? module.name : module.member;
      if (!name.empty() && seen.insert(name).second) names.push_back("`" + name + "`");
    }
    if (!names.empty()) out_.notes.push_back("from " + list_in_words(names, few));
  }

  void note_target_lists() {
    Counter lists;
    for (const Choice* choice : choices_)
      if (!choice->module->images.empty())
        lists.add("[" + join(choice->module->target_names(), " ") + "]");
    if (const std::string text = lists.summary(); !text.empty())
      out_.notes.push_back("built for " + text);
  }

  void note_causes() {
    std::unordered_set<const FoundModule*> modules;
    for (const Choice* choice : choices_) modules.insert(choice->module);
    Counter causes;
    for (const size_t pool : finding_.pools) {
      for (const Choice& choice : judged_for(pool).choices)
        if (choice.verdict == choices_[0]->verdict && modules.contains(choice.module))
          for (const std::string& clause : explain(choice, judged_for(pool).device))
            causes.add(clause);
    }
    for (const auto& [clause, count] : causes.most_common()) {
      out_.notes.push_back(clause);
      if (is_theirs()) break;  // the others would help only with a rebuild
    }
  }

  std::string add_targets() const {
    if (in_bundle() && !is_theirs()) return "add the GPU to the bundle's fleet, and build it again";
    if (first_.pool.sm < formats::oldest_tile_sm && std::ranges::all_of(choices_, is_tile_code))
      return fmt::format(
          "keep tile kernels off this pool: they need compute capability {} or later",
          capability_name(formats::oldest_tile_sm));
    std::set<int> sms;
    for (const size_t pool : finding_.pools) sms.insert(result_.pools[pool].pool.sm);
    if (is_theirs())
      return another_build("that supports compute capability " +
                           list_in_words(transformed(sms, capability_name)));
    const auto real = [](int sm) { return fmt::format("{}-real", sm); };
    return fmt::format(
        "rebuild with `{}` added to CUDA_ARCHITECTURES (`{}` to TORCH_CUDA_ARCH_LIST)",
        join(transformed(sms, real), ";"), join(transformed(sms, capability_name), ";"));
  }

  void describe_missing() {
    if (choices_.size() != choices_in_file() && judged().view == View::consumer &&
        finding_.verdict == Verdict::fails && std::ranges::any_of(judged().choices, is_usable))
      out_.notes.emplace_back("too little of the file runs for these gaps to look deliberate");
    out_.problem = choices_.size() == choices_in_file()
                       ? fmt::format("{} has no image that runs on {}", file(), pools())
                       : fmt::format("no image runs on {} for {}", pools(), share());
    note_target_lists();
    note_causes();
    if (!is_theirs() && std::ranges::any_of(finding_.file->modules, &FoundModule::link_input))
      out_.notes.emplace_back(
          "images in `__nv_relfatbin` were input to the device link, and do not count");
    out_.helps.push_back(add_targets());
    const Generation* generation = find_generation(first_.pool.sm);
    if (generation && generation->last_toolkit.known() && generation->sm != thor_old_sm)
      out_.helps.push_back(fmt::format("that takes an older toolkit: CUDA {} cannot build for {}",
                                       newest_known_cuda().major, generation->name));
  }

  // "`A100` (120) and `H100` (14)"
  std::string per_pool(size_t ModuleCounts::* count) const {
    if (finding_.pools.size() == 1) return pools();
    std::vector<std::string> parts;
    for (const size_t pool : finding_.pools) {
      ModuleCounts counts;
      counts.add(judged_for(pool));
      parts.push_back(fmt::format("`{}` ({})", result_.pools[pool].pool.name, counts.*count));
    }
    return list_in_words(parts, 8);
  }

  void describe_other_generation() {
    out_.problem =
        fmt::format("{} has {} built for particular generations, of no use to {}", file(),
                    count_of(choices_.size(), "module"), per_pool(&ModuleCounts::other_generation));
    note_target_lists();
    out_.notes.emplace_back(
        "host code probably picks such modules by GPU, and other modules do fit");
    if (finding_.fails_check)
      out_.helps.emplace_back("if it does, pass `--trust-guards`; if not, " + add_targets());
  }

  void describe_driver() {
    const Device& device = judged().device;
    out_.problem =
        fmt::format("{} keeps {} from running {}", describe(device.driver), pools(), share());
    note_causes();
    Version needed;
    std::set<Reason> reasons;
    for (const Choice* choice : choices_) {
      needed = std::max(needed, least_cuda(choice->image->traits, device.sm));
      reasons.insert(choice->judgement.reason);
    }
    if (reasons.contains(Reason::driver_dropped_gpu)) {
      out_.helps.push_back(
          fmt::format("keep this pool on driver {}", find_generation(device.sm)->last_branch));
      return;
    }
    advise_driver(needed);
    if (reasons.contains(Reason::toolkit_too_new))
      out_.helps.push_back("or " + older_toolkit());
    else if (reasons.contains(Reason::ptx_too_new))
      out_.helps.push_back("or " + add_targets());
    if (reasons.contains(Reason::compression_too_new) && !is_theirs())
      out_.helps.emplace_back("or rebuild with `--compress-mode=speed`, which every driver reads");
  }

  void describe_undecided() {
    out_.problem = fmt::format("cannot tell whether {} can run {}", pools(), share());
    note_causes();
    const Reason reason = choices_[0]->judgement.reason;
    if (reason == Reason::not_loadable)
      out_.helps.emplace_back("check what the link produces; a link at run time is out of sight");
    else if (reason == Reason::tegra || reason == Reason::thor_renamed)
      out_.helps.push_back(add_targets());
    else if (reason == Reason::least_driver_unknown)
      out_.helps.push_back(
          "to be certain, move the pool to " +
          describe_driver_for(least_cuda(choices_[0]->image->traits, first_.pool.sm)) +
          " or later");
    if (finding_.fails_check)
      out_.helps.emplace_back("once it has run on such a machine, pass `--allow unknown`");
  }

  void describe_stubs() {
    const bool guarded = finding_.code == code::guarded_stubs;
    out_.problem =
        fmt::format("{} has {}{} on {}", file(), count_of(symbols_.size(), "stub kernel"),
                    guarded ? ", probably never launched," : "",
                    guarded ? per_pool(&ModuleCounts::guarded_stub_kernels) : pools());
    Counter sorts;
    bool lacks_own_target = false;
    for (const AffectedKernel& affected : finding_.kernels) {
      const Stub& stub = *affected.stub;
      const FoundImage& chosen = *affected.choice->image;
      sorts.add(fmt::format(
          "{} {}, {}", what_it_does(stub.body),
          finding_.pools.size() == 1 ? to_string(chosen.traits.target) : "the chosen image",
          stub.with_body ? "with a body in " + to_string(stub.with_body->traits.target)
                         : "with a body in no image"));
      const int sm = first_.pool.sm;
      const auto shows_no_gain = [&](const FoundImage& image) {
        return image.source_sm >= sm && image.body_of(stub.kernel) == stub.body;
      };
      const bool newer_may_have_body =
          stub.with_body == nullptr || stub.with_body->source_sm > chosen.source_sm;
      lacks_own_target |= chosen.source_sm < sm && newer_may_have_body &&
                          std::ranges::none_of(affected.choice->module->images, shows_no_gain);
    }
    for (const auto& [sort, count] : sorts.most_common())
      out_.notes.push_back(fmt::format("{} {}", count, sort));
    if (guarded) {
      if (finding_.fails_check)
        out_.helps.emplace_back(
            "they are meant for other generations, or blank on all; if host code avoids them, pass "
            "`--trust-guards`");
      return;
    }
    if (is_theirs()) {
      out_.helps.push_back(
          lacks_own_target ? add_targets() : "if nothing uses them here, allow `stub` in a policy");
      return;
    }
    if (std::ranges::all_of(finding_.kernels,
                            [](auto& each) { return each.kernel->only_on_host; })) {
      out_.notes.emplace_back("host code registers or launches them all the same");
      out_.helps.emplace_back(
          "look for a `__CUDA_ARCH__` test around the kernel or its launch, or for a pruned "
          "target");
      return;
    }
    if (lacks_own_target)
      out_.helps.push_back("`__CUDA_ARCH__` was that of an older GPU: " + add_targets());
    out_.helps.emplace_back("look for a `__CUDA_ARCH__` test around the body");
    if (!result_.post_link)
      out_.helps.back() +=
          "; if host code never launches it here, accept it with `--write-baseline`";
  }

  void describe_jit() {
    uint64_t bytes = 0;
    Counter targets;
    std::set<std::string> languages;
    for (const Choice* choice : choices_) {
      bytes += choice->image->expanded_size;
      const ImageTraits& traits = choice->image->traits;
      const bool is_tile = traits.target.kind == ImageKind::tile;
      const char* language = is_tile ? "Tile IR" : "PTX";
      languages.insert(language);
      targets.add(fmt::format("{} ({} {})", traits.target, language,
                              is_tile ? traits.toolkit : traits.ptx));
    }
    out_.problem =
        fmt::format("{} must compile {} of {} from {}: {} in {}", pools(), format_bytes(bytes),
                    list_in_words({languages.begin(), languages.end()}), file(),
                    count_of(symbols_.size(), "kernel"), count_of(choices_.size(), "module"));
    out_.notes.push_back("the driver compiles " + targets.summary() +
                         " at first use, on each machine");
    if (bytes > jit_cache_size / 2)
      out_.notes.emplace_back(
          "the results may overflow its cache of 1 GiB (CUDA_CACHE_MAXSIZE), and be compiled at "
          "every start");
    out_.helps.push_back("to avoid that, " + add_targets());
  }

  Finding& finding_;
  const CheckResult& result_;
  Diagnostic& out_;
  const PoolResult& first_;
  std::vector<const Choice*> choices_;
  std::vector<std::string_view> symbols_;
};

}  // namespace

std::string name_kernels(const std::vector<std::string_view>& symbols) {
  constexpr size_t longest = 80;
  Counter names;
  for (const std::string_view symbol : symbols) {
    std::string name = symbols.size() <= few ? formats::qualified_name(symbol) : "";
    if (name.empty() || name.size() > longest) name = formats::brief_name(symbol);
    if (name.size() > longest) name = name.substr(0, longest - 3) + "...";
    names.add("`" + name + "`");
  }
  return names.summary();
}

std::string driver_name(Version cuda) {
  const auto branch = first_branch_with(cuda);
  return branch ? std::to_string(*branch) : "CUDA " + to_string(cuda);
}

std::string label_of(const FoundFile& file) {
  return file.package ? file.package->label() + ": " : "";
}

std::string name_pools(const std::vector<size_t>& pools, const CheckResult& result) {
  if (pools.size() == 1 && !result.no_fleet) return describe(result.pools[pools[0]].pool);
  std::vector<std::string> names;
  for (const size_t pool : pools) {
    const std::string& name = result.pools[pool].pool.name;
    names.push_back(result.no_fleet ? name : "`" + name + "`");
  }
  return (result.no_fleet ? "" : "pools ") + list_in_words(names, 8);
}

void describe_finding(Finding& finding, const CheckResult& result) {
  Describer(finding, result).run();
}

}  // namespace cubinet::audit
