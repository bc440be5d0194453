#include "bundle/build/bundle_builder.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <deque>
#include <ranges>
#include <set>

#include "bundle/build/compiler_output.h"
#include "bundle/build/failure_causes.h"
#include "bundle/build/images.h"
#include "bundle/build/parameter_types.h"
#include "bundle/build/prebuilt_images.h"
#include "bundle/build/shard_description.h"
#include "bundle/build/source_digests.h"
#include "bundle/build/source_scan.h"
#include "bundle/build/tile_kernels.h"
#include "bundle/codes.h"
#include "bundle/manifest/checks.h"
#include "compile/codes.h"
#include "compile/journal.h"
#include "toolkit/codes.h"
#include "util/append.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

struct VariantBuild {
  const fleet::VariantPlan& plan;
  Share share;
  compile::CompileJob job;  // for all targets; empty for a prebuilt variant
  std::string source_digest;
  double fraction_done = 0;

  compile::CompileResult result;
  std::vector<BuiltImage> images;
  std::vector<Diagnostic> diagnostics;
};

Diagnostic compile_error(const VariantBuild& build) {
  const compile::CompileResult& result = build.result;
  const std::string output = distinct_messages(result);
  const bool names_target = parse_target(result.failed_target).has_value();
  std::vector<std::string> notes;
  if (const int signal = result.status - 128; signal > 0 && signal < NSIG)
    notes.push_back(fmt::format("the compiler was ended by a signal: {}", strsignal(signal)));
  return {.code = code::compile_failed,
          .problem = fmt::format("`{}` does not compile{}", build.plan.config.source,
                                 names_target ? " for " + result.failed_target : ""),
          .location = build.plan.config.location,
          .notes = std::move(notes),
          .helps = advice_on(output),
          .output = output};
}

class Builder {
 public:
  Builder(const fleet::BundlePlan& plan, const BuildSettings& settings, size_t jobs)
      : plan_(plan), settings_(settings), pipeline_(jobs) {
    if (settings.scan) scans_.emplace(pipeline_, settings.toolkit);
  }

  BuiltBundle build(const std::string& name) {
    const std::vector<Share> shares =
        shares_of(plan_, settings_.scan, settings_.shard.value_or(ShardChoice()));
    for (const fleet::ModulePlan& module : plan_.modules)
      for (const fleet::VariantPlan& variant : module.variants) {
        const Share& share = shares[builds_.size()];
        if (variant.config.prebuilt)
          add_prebuilt(variant, share);
        else
          add(module, variant, share);
      }
    pipeline_.run();

    built_.manifest = {name, plan_.recorded_pools()};
    built_.manifest.storage = plan_.storage;
    auto build = builds_.begin();
    for (const fleet::ModulePlan& plan : plan_.modules) {
      Module module{plan.name, plan.optional};
      for (size_t i = 0; i < plan.variants.size(); ++i) {
        find_causes(*build);
        module.variants.push_back(collect(*build++));
      }
      if (!settings_.shard &&
          std::ranges::none_of(module.variants, [](auto& v) { return v.images.empty(); }))
        append(built_.warnings, check_module(module, built_.manifest.pools));
      built_.manifest.modules.push_back(std::move(module));
    }
    if (scans_) finish_scans();
    if (const auto failure = pipeline_.sccache().failure())
      built_.warnings.push_back(as_warning(
          {.code = code::remote_cache_failed,
           .problem = "sccache failed, so the build went on without it",
           .helps = {"check its server and storage with `sccache --start-server`, or unset "
                     "CUBINET_SCCACHE"},
           .output = *failure}));
    if (std::ranges::count(built_.warnings, Severity::error, &Diagnostic::severity) > 0)
      throw Error(built_.warnings, Exit::finding);
    if (settings_.shard) mark_as_shard(*settings_.shard);
    built_.trace = pipeline_.executor().trace();
    built_.inputs.assign(inputs_.begin(), inputs_.end());
    return std::move(built_);
  }

 private:
  void add(const fleet::ModulePlan& module, const fleet::VariantPlan& variant, const Share& share) {
    VariantBuild& build = builds_.emplace_back(
        variant, share, make_variant_job(module, variant, plan_.compression, settings_));
    build.source_digest = digests_.of(build.job, variant.config.source);
    if (share.scans) scans_->add(variant, build.job);
    if (share.targets.empty()) return;

    ++compiles_;
    compile::CompileJob job = build.job;
    job.left_out = share.left_out;
    job.wants_c_signatures = true;
    job.on_progress = [this, &build](double fraction, const std::string& stage) {
      show_progress(build, fraction, stage);
    };
    pipeline_.add(std::move(job), [this, &build](compile::CompileResult result) {
      compile::add_to_journal(compile::journal_entry(build.job, result));
      if (result.not_understood)
        pipeline_.executor().store().count(std::string(compile::counter::plain_nvcc) +
                                           *result.not_understood);
      finish(build, std::move(result));
      show_progress(build, 1, "done");
    });
  }

  void add_prebuilt(const fleet::VariantPlan& variant, const Share& share) {
    const fleet::VariantConfig& config = variant.config;
    VariantBuild& build = builds_.emplace_back(variant, share);
    build.source_digest = config.prebuilt->digest;
    add_input(config.source);
    if (config.prebuilt->has_ptx()) add_input(settings_.toolkit.bin / "ptxas");
    pipeline_.add_task([this, &build, &config] {
      try {
        build.images =
            take_prebuilt_images(build.plan, build.share.targets,
                                 {settings_.toolkit, pipeline_.executor(), config.source});
      } catch (const Error& error) {
        if (error.status() != Exit::finding) throw;
        build.diagnostics = error.diagnostics();
      }
    });
  }

  void finish_scans() {
    for (const VariantBuild& build : builds_)
      if (build.share.scans && !build.share.targets.empty() && build.images.empty())
        scans_->note_failure(build.plan, build.result.failed_target);
    append(built_.warnings, scans_->finish());
    for (const VariantBuild& build : builds_)
      views_.push_back(build.share.scans ? scans_->take_views(build.plan)
                                         : std::vector<SharedView>());
    if (scans_->scanner()) add_input(*scans_->scanner());
    if (settings_.shard) return;

    ScanResults result =
        check_scans(built_.manifest, views_, settings_.directory, settings_.header_name);
    append(built_.warnings, result.diagnostics);
    built_.header = std::move(result.header);
  }

  void mark_as_shard(const ShardChoice& shard) {
    ShardRecord record = describe_build(built_.manifest, plan_, settings_);
    std::set<fs::path> files;
    for (const VariantBuild& build : builds_) {
      for (const toolkit::Include& include : build.result.includes)
        files.insert((settings_.directory / include.path).lexically_normal());
      for (const std::string& path : build.result.command.response_files)
        files.insert((settings_.directory / path).lexically_normal());
    }
    for (const fs::path& file : files) add_file(record, file, settings_.root);
    for (size_t i = 0; i < views_.size(); ++i)
      record.variants[i].views = portable_views(std::move(views_[i]), settings_.root);
    built_.manifest.shard = Shard{shard.index, shard.count, write_shard_record(record)};
    // It must be made again when a source that only other shards compile changes.
    for (const std::string& path : digests_.files()) add_input(path);
  }

  void show_progress(VariantBuild& build, double fraction, const std::string& step) {
    const std::scoped_lock lock(mutex_);
    fraction_sum_ += fraction - std::exchange(build.fraction_done, fraction);
    progress_.show(fmt::format("[{:3.0f}%] {}: {}",
                               100 * fraction_sum_ / static_cast<double>(compiles_),
                               build.plan.config.source, step));
  }

  void finish(VariantBuild& build, compile::CompileResult result) {
    const fleet::VariantConfig& config = build.plan.config;
    fleet::VariantPlan compiled = build.plan;
    if (!result.not_understood) compiled.targets = build.share.targets;
    // Plain nvcc cannot leave a target out, so a shard then holds them all.
    if (const auto reason = result.not_understood) {
      result = run_plain_nvcc(build.job, settings_.toolkit, pipeline_.executor());
      if (result.status == 0)
        build.diagnostics.push_back(as_note(
            {.code = code::plain_nvcc,
             .problem = fmt::format("`{}` was compiled by plain nvcc: {}", config.source, *reason),
             .notes = {"it is not cached, and its bytes may depend on the folder"}}));
    }
    build.result = std::move(result);
    if (build.result.status != 0) {
      build.diagnostics.push_back(compile_error(build));
      return;
    }

    if (const std::string output = distinct_messages(build.result); !output.empty())
      build.diagnostics.push_back(
          as_warning({.code = code::compiler_messages,
                      .problem = fmt::format("the compiler has remarks on `{}`", config.source),
                      .output = output}));
    try {
      refuse_tile_kernels(compiled, build.result, settings_, pipeline_.executor());
      build.images = split_into_images(std::exchange(build.result.product, {}), compiled,
                                       {settings_.toolkit, pipeline_.executor(), config.source});
    } catch (const Error& error) {
      if (error.status() != Exit::finding) throw;
      append(build.diagnostics, error.diagnostics());
    }
  }

  void find_causes(VariantBuild& build) {
    if (build.plan.config.prebuilt) return;
    for (Diagnostic& diagnostic : build.diagnostics)
      if (diagnostic.severity == Severity::error)
        diagnostic = find_cause(diagnostic, build.result.failed_target, build.plan, build.job,
                                settings_, pipeline_);
    // A host compiler that is refused for one source is refused for all.
    std::erase_if(build.diagnostics, [&](const Diagnostic& diagnostic) {
      return diagnostic.code == code::host_compiler_too_new &&
             std::ranges::count(built_.warnings, diagnostic.problem, &Diagnostic::problem) != 0;
    });
  }

  Variant collect(VariantBuild& build) {
    Variant variant = describe_variant(build.plan.config, settings_);
    variant.source_digest = build.source_digest;
    for (BuiltImage& image : build.images) {
      variant.images.push_back(std::move(image.image));
      built_.fatbins.push_back(std::move(image.fatbin));
    }
    add_parameter_types(variant, build.result.c_signatures);
    append(built_.warnings, build.diagnostics);
    const fleet::VariantConfig& config = build.plan.config;
    append(built_.warnings, apply_launch_needs(variant, config));
    append(built_.warnings, apply_declared_types(variant, config));
    if (variant.images.size() == build.plan.targets.size()) {
      const auto names = std::views::keys(config.kernels);
      append(built_.warnings,
             check_named_kernels(variant, {names.begin(), names.end()}, config.location));
    }

    const compile::CompileResult& result = build.result;
    for (const toolkit::Include& include : result.includes) add_input(include.path);
    for (const std::string& path : result.command.response_files) add_input(path);
    for (const std::string& path : result.tools) add_input(path);
    built_.variants_cached += result.cached ? 1 : 0;
    return variant;
  }

  // Build tools shorten `a/../b` without looking, which is wrong if `a` is a link.
  void add_input(const std::string& path) {
    if (!spellings_.insert(path).second) return;
    const fs::path spelled = settings_.directory / path;
    fs::path input = spelled.lexically_normal();
    std::error_code error;
    if (contains(path, "..") && !fs::equivalent(spelled, input, error)) input = real_path(spelled);
    // `#line` can name a file that does not exist.
    if (path_exists(input)) inputs_.insert(input);
  }

  const fleet::BundlePlan& plan_;
  const BuildSettings& settings_;
  compile::Pipeline pipeline_;
  std::deque<VariantBuild> builds_;
  std::optional<SourceScans> scans_;
  std::mutex mutex_;
  Progress progress_;
  size_t compiles_ = 0;
  double fraction_sum_ = 0;
  SourceDigests digests_;
  std::vector<std::vector<SharedView>> views_;  // of each variant
  BuiltBundle built_;
  std::set<std::string> spellings_;
  std::set<std::string> inputs_;
};

}  // namespace

BuiltBundle build_bundle(const std::string& name, const fleet::BundlePlan& plan,
                         const BuildSettings& settings, size_t jobs) {
  return Builder(plan, settings, jobs).build(name);
}

}  // namespace cubinet::bundle
