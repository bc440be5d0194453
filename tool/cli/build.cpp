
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
#include "util/settings.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

fs::path folder_of_all_sources(const fleet::BundleConfig& config) {
  fs::path root;
  for (const fleet::ModuleConfig& module : config.modules) {
    for (const fleet::VariantConfig& variant : module.variants) {
      const fs::path folder = (config.directory / variant.source).lexically_normal().parent_path();
      root = root.empty() ? folder : common_folder(root, folder);
    }
  }
  return root;
}

struct BuildOptions {
  Strings inputs;
  Strings flags;
  std::string output;
  std::string name;
  std::string host_compiler;
  std::string mode;
  std::string shard;
  std::string depfile;
  std::string trace;
  std::string header;
  std::string header_name;
  size_t jobs = 0;
  bool scan = false;
  bool quiet = false;
  PlanOptions plan;

  bool has_config_file() const {
    return std::ranges::any_of(inputs,
                               [](auto& input) { return lowercase(input).ends_with(".toml"); });
  }

  std::optional<bundle::ShardChoice> choose_shard() const {
    if (shard.empty()) return std::nullopt;
    if (!header.empty())
      misuse("a shard cannot write the header, which needs every kernel",
             "build each shard with `--scan`, and give `--header` to `cubinet merge`");
    return bundle::parse_shard(shard);
  }

  fleet::BundleConfig read_config() const {
    if (!has_config_file()) {
      if (output.empty()) misuse("no output is named", "add `-o NAME.cubinet`");
      return plan.config_from_sources(name.empty() ? fs::path(output).stem().string() : name,
                                      inputs, flags);
    }
    if (inputs.size() > 1)
      misuse("a cubinet.toml cannot be combined with other inputs",
             "list each source in it as a [[module]]");
    if (!flags.empty() || !name.empty())
      misuse("with a cubinet.toml, the name and the flags come from the file",
             "set `name` and `flags` under [bundle]");
    return plan.config_from_file(inputs[0]);
  }

  bundle::BuildSettings settings_for(const fleet::BundleConfig& config) const {
    fs::path root = settings().base_folder();
    if (root.empty()) root = has_config_file() ? config.directory : folder_of_all_sources(config);
    // nvcc runs in the config's folder, not ours.
    const bool is_path = contains(host_compiler, "/");
    return {plan.toolkit_for(config),
            is_path ? fs::absolute(host_compiler).string() : host_compiler,
            compile::choose_mode(mode),
            config.directory,
            (root / "").lexically_normal().parent_path(),
            scan || !header.empty(),
            header_name_for(config)};
  }

  std::string header_name_for(const fleet::BundleConfig& config) const {
    if (header.empty() && !header_name.empty())
      misuse("`--header-name` has no header to name", "add `--header FILE`");
    if (header.empty()) return {};
    std::string identifier = header_name.empty() ? bundle::identifier_of(config.name) : header_name;
    bundle::check_embedding_name(identifier, "--header-name");
    return identifier;
  }
};

}  // namespace

Exit run_build(CommandLine& line) {
  BuildOptions options;
  line.list("INPUT", "FILE", options.inputs,
            "A cubinet.toml, or CUDA sources, cubins, PTX and fatbins", Need::required);
  line.text("-o,--output", "FILE", options.output,
            "The bundle (default for a cubinet.toml: NAME.cubinet)");
  options.plan.declare(line);
  line.text("--name", "NAME", options.name,
            "The name of a bundle built from sources (default: the output's)");
  line.text("--ccbin", "PATH", options.host_compiler, "The host compiler for nvcc");
  line.choice("--mode", options.mode, {"exact", "fast", "verify"},
              "How to compile (default: CUBINET_MODE, or exact)");
  line.number("-j,--jobs", options.jobs,
              "Stages to run at once (default: CUBINET_JOBS, or the cores)");
  line.text("--shard", "I/N", options.shard,
            "Compile only part I of N, from 1, for `cubinet merge`");
  line.flag("--scan", options.scan, "Check the sources for faults that depend on the target");
  line.text("--header", "FILE", options.header, "Write a typed C++ header; implies --scan");
  line.text("--header-name", "NAME", options.header_name,
            "Its namespace, and the name given to `embed` (default: the bundle's)");
  line.text("--depfile", "FILE", options.depfile,
            "Write the files that were read, for Make or Ninja");
  line.text("--trace", "FILE", options.trace,
            "Write a Chrome trace, and name the slowest files and targets");
  line.flag("-q,--quiet", options.quiet, "Print only warnings and errors");
  line.offer_json();
  line.after_dashes("NVCC_FLAG", options.flags);
  line.parse(
      "cubinet build cubinet.toml -o ops.cubinet\n"
      "cubinet build cubinet.toml --shard 2/4 -o shards/2.cubinet\n"
      "cubinet build a.cu b.cu --gpu A100 --gpu H100 -o ops.cubinet -- -O3 -Iinclude");

  const fleet::BundleConfig config = options.read_config();
  const std::optional<bundle::ShardChoice> shard = options.choose_shard();
  if (options.output.empty())
    options.output = config.name +
                     (shard ? fmt::format(".{}-of-{}", shard->index, shard->count) : "") +
                     ".cubinet";
  Strings inputs(config.files_read.begin(), config.files_read.end());
  // Once before compiling, and again when all the inputs are known.
  const Strings outputs{options.output, options.depfile, options.trace, options.header};
  refuse_to_overwrite(outputs, {inputs});
  bundle::BuildSettings settings = options.settings_for(config);
  settings.shard = shard;
  const fleet::BundlePlan plan = fleet::plan_bundle(config, settings.toolkit);
  report_all(plan.diagnostics, options.quiet);

  // A shard's file does not name the bundle: the output of `merge` will.
  const bool is_unnamed = shard && !options.has_config_file() && options.name.empty();
  bundle::BuiltBundle built =
      bundle::build_bundle(is_unnamed ? "" : config.name, plan, settings, options.jobs);
  report_all(built.warnings, options.quiet);
  append(inputs, built.inputs);
  refuse_to_overwrite(outputs, {inputs});
  // The bundle comes last: if it is new, so is its depfile.
  if (!options.trace.empty()) compile::write_trace(options.trace, built.trace);
  if (!options.header.empty()) write_file_if_changed(options.header, built.header);
  if (!options.depfile.empty())
    write_file(options.depfile, toolkit::make_depfile(options.output, inputs),
               AtomicFile::Durability::quick);
  formats::write_bundle(options.output, built.manifest,
                        {built.fatbins.begin(), built.fatbins.end()});

  built.warnings.insert(built.warnings.begin(), plan.diagnostics.begin(), plan.diagnostics.end());
  if (line.wants_json())
    bundle::print_build_json(built, options.output);
  else if (!options.quiet)
    print(bundle::render_build(built, options.output) +
          (options.trace.empty() ? "" : '\n' + compile::summarize(built.trace)));
  return Exit::fine;
}

}  // namespace cubinet::cli
