#include <fmt/core.h>

#include <algorithm>

#include "bundle/build/build_report.h"
#include "bundle/ship/embedding.h"
#include "cli/commands.h"
#include "cli/plan_options.h"
#include "formats/bundle/writer.h"
#include "toolkit/depfile.h"
#include "util/append.h"
#include "util/outputs.h"
#include "util/portable_paths.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

fs::path folder_of_all_sources(const fleet::BundleConfig& config) {
  fs::path root;
  for (const fleet::ModuleConfig& module : config.modules) {
    const fs::path folder =
        (config.directory / module.variants[0].source).lexically_normal().parent_path();
    root = root.empty() ? folder : common_folder(root, folder);
  }
  return root;
}

class BuildCommand : public Command {
 public:
  BuildCommand() : Command("build", "Compile kernels for a fleet into a bundle") {}

  void declare(Options& options) override {
    options.list("INPUT", "FILE", inputs_, "A cubinet.toml, or CUDA sources",
                 Options::Need::required);
    options.text("-o,--output", "FILE", output_,
                 "The bundle (default for a cubinet.toml: NAME.cubinet)");
    plan_.declare(options);
    options.text("--name", "NAME", name_,
                 "The name of a bundle built from sources (default: the output's)");
    options.text("--ccbin", "PATH", host_compiler_, "The host compiler for nvcc");
    options.choice("--mode", mode_, {"exact", "fast", "verify"},
                   "How to compile (default: CUBINET_MODE, or exact)");
    options.number("-j,--jobs", jobs_,
                   "Stages to run at once (default: CUBINET_JOBS, or the cores)");
    options.text("--shard", "I/N", shard_, "Compile only part I of N, from 1, for `cubinet merge`");
    options.flag("--scan", scan_, "Check the sources for faults that depend on the target");
    options.text("--header", "FILE", header_, "Write a typed C++ header; implies --scan");
    options.text("--header-name", "NAME", header_name_,
                 "Its namespace, and the name given to `embed` (default: the bundle's)");
    options.text("--depfile", "FILE", depfile_,
                 "Write the files that were read, for Make or Ninja");
    options.text("--trace", "FILE", trace_,
                 "Write a Chrome trace, and name the slowest files and targets");
    options.flag("-q,--quiet", quiet_, "Print only warnings and errors");
    options.json();
    passed_through = &flags_;
    options.example(
        "cubinet build cubinet.toml -o ops.cubinet\n"
        "cubinet build cubinet.toml --shard 2/4 -o shards/2.cubinet\n"
        "cubinet build a.cu b.cu --gpu A100 --gpu H100 -o ops.cubinet -- -O3 -Iinclude");
  }

  Exit run() override {
    const fleet::BundleConfig config = read_config();
    const std::optional<bundle::ShardChoice> shard = choose_shard();
    if (output_.empty())
      output_ = config.name + (shard ? fmt::format(".{}-of-{}", shard->index, shard->count) : "") +
                ".cubinet";
    std::vector<std::string> inputs(config.files_read.begin(), config.files_read.end());
    // Once before compiling, and again when all the inputs are known.
    const std::vector<std::string> outputs{output_, depfile_, trace_, header_};
    refuse_to_overwrite(outputs, {inputs});
    bundle::BuildSettings settings = settings_for(config);
    settings.shard = shard;
    const fleet::BundlePlan plan = fleet::plan_bundle(config, settings.toolkit);
    report_all(plan.diagnostics, quiet_);

    // A shard's file does not name the bundle: the output of `merge` will.
    const bool is_unnamed = shard && !has_config_file() && name_.empty();
    bundle::BuiltBundle built =
        bundle::build_bundle(is_unnamed ? "" : config.name, plan, settings, jobs_);
    report_all(built.warnings, quiet_);
    append(inputs, built.inputs);
    refuse_to_overwrite(outputs, {inputs});
    // The bundle comes last: if it is new, so is its depfile.
    if (!trace_.empty()) compile::write_trace(trace_, built.trace);
    if (!header_.empty()) write_file_if_changed(header_, built.header);
    if (!depfile_.empty())
      write_file(depfile_, toolkit::make_depfile(output_, inputs), AtomicFile::Durability::quick);
    formats::write_bundle(output_, built.manifest, {built.fatbins.begin(), built.fatbins.end()});

    built.warnings.insert(built.warnings.begin(), plan.diagnostics.begin(), plan.diagnostics.end());
    if (wants_json)
      bundle::print_build_json(built, output_);
    else if (!quiet_)
      print(bundle::render_build(built, output_) +
            (trace_.empty() ? "" : '\n' + compile::summarize(built.trace)));
    return Exit::fine;
  }

 private:
  bool has_config_file() const {
    return std::ranges::any_of(inputs_,
                               [](auto& input) { return lowercase(input).ends_with(".toml"); });
  }

  std::optional<bundle::ShardChoice> choose_shard() const {
    if (shard_.empty()) return std::nullopt;
    if (!header_.empty())
      misuse("a shard cannot write the header, which needs every kernel",
             "build each shard with `--scan`, and give `--header` to `cubinet merge`");
    return bundle::parse_shard(shard_);
  }

  fleet::BundleConfig read_config() const {
    if (!has_config_file()) {
      if (output_.empty()) misuse("no output is named", "add `-o NAME.cubinet`");
      return plan_.config_from_sources(name_.empty() ? fs::path(output_).stem().string() : name_,
                                       inputs_, flags_);
    }
    if (inputs_.size() > 1)
      misuse("a cubinet.toml cannot be combined with other inputs",
             "list each source in it as a [[module]]");
    if (!flags_.empty() || !name_.empty())
      misuse("with a cubinet.toml, the name and the flags come from the file",
             "set `name` and `flags` under [bundle]");
    return plan_.config_from_file(inputs_[0]);
  }

  bundle::BuildSettings settings_for(const fleet::BundleConfig& config) const {
    fs::path root = compile::configured_root();
    if (root.empty()) root = has_config_file() ? config.directory : folder_of_all_sources(config);
    // nvcc runs in the config's folder, not ours.
    const std::string host_compiler =
        contains(host_compiler_, "/") ? fs::absolute(host_compiler_).string() : host_compiler_;
    return {plan_.toolkit(),
            host_compiler,
            compile::choose_mode(mode_),
            config.directory,
            (root / "").lexically_normal().parent_path(),
            scan_ || !header_.empty(),
            header_name_for(config)};
  }

  std::string header_name_for(const fleet::BundleConfig& config) const {
    if (header_.empty() && !header_name_.empty())
      misuse("`--header-name` has no header to name", "add `--header FILE`");
    if (header_.empty()) return {};
    std::string identifier =
        header_name_.empty() ? bundle::identifier_of(config.name) : header_name_;
    bundle::check_embedding_name(identifier, "--header-name");
    return identifier;
  }

  std::vector<std::string> inputs_;
  std::vector<std::string> flags_;
  std::string output_;
  std::string name_;
  std::string host_compiler_;
  std::string mode_;
  std::string shard_;
  std::string depfile_;
  std::string trace_;
  std::string header_;
  std::string header_name_;
  size_t jobs_ = 0;
  bool scan_ = false;
  bool quiet_ = false;
  PlanOptions plan_;
};

}  // namespace

std::unique_ptr<Command> make_build_command() { return std::make_unique<BuildCommand>(); }

}  // namespace cubinet::cli
