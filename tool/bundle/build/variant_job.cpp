#include "bundle/build/variant_job.h"

#include <algorithm>

#include "bundle/codes.h"
#include "compile/codes.h"
#include "toolkit/depfile.h"
#include "toolkit/stage_options.h"
#include "util/append.h"
#include "util/hash.h"
#include "util/portable_paths.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// In the shape of nvcc's own. Variants share it, so that their internal kernels share names.
std::string module_id_for(const std::string& module) {
  return fmt::format("_{}_7_cubinet", digest_of(module).hex().substr(0, 8));
}

// nvcc gives its arguments and the folder's name to a shell, inside double quotes.
void refuse_shell_syntax(const compile::CompileJob& job) {
  Arguments texts = job.arguments;
  texts.push_back(job.directory);
  for (const std::string& text : texts) {
    if (text.find_first_of("$`\n") == std::string::npos &&
        (text.starts_with("-D") || !contains(text, "\"")))
      continue;
    throw_error(code::plain_nvcc,
                fmt::format("plain nvcc is needed, and would let a shell interpret `{}`", text),
                "rename it without `$`, quotes, backquotes or line breaks");
  }
}

// Plain nvcc reads more than any key could cover. The first output is the job's own.
compile::ActionResult run_nvcc(compile::CompileJob job, compile::Executor& executor,
                               std::vector<std::string> outputs) {
  refuse_shell_syntax(job);
  const std::string scratch(toolkit::scratch_placeholder);
  const std::string source = job.arguments.end()[-3];
  job.arguments.back() = scratch + outputs[0];
  job.arguments.insert(job.arguments.begin(), job.nvcc);
  return executor.run({.program = {"nvcc"},
                       .source = source,
                       .target = "all",
                       .command = {job.arguments, {{"TMPDIR", scratch}}, job.directory},
                       .outputs = std::move(outputs),
                       .keep = compile::Action::Keep::nothing});
}

}  // namespace

compile::CompileJob make_variant_job(const fleet::ModulePlan& module,
                                     const fleet::VariantPlan& variant, Compression compression,
                                     const BuildSettings& settings) {
  const std::string& source = variant.config.source;
  Arguments arguments{"-fatbin", "-x", "cu", "-Wno-deprecated-gpu-targets"};
  append(arguments, fleet::gencode_flags(variant.targets));
  append(arguments, settings.toolkit.compression_flags(compression));
  if (!settings.host_compiler.empty()) append(arguments, {"-ccbin", settings.host_compiler});
  append(arguments, variant.config.flags);
  append(arguments, {source.starts_with('-') ? "./" + source : source, "-o", "variant.fatbin"});
  return {{settings.toolkit.nvcc,
           std::move(arguments),
           settings.directory,
           {},
           /*literal_arguments=*/true},
          settings.mode,
          settings.root,
          module_id_for(module.name)};
}

compile::CompileResult run_plain_nvcc(compile::CompileJob job, const toolkit::Toolkit& toolkit,
                                      compile::Executor& executor) {
  const std::string depfile = std::string(toolkit::scratch_placeholder) + "variant.d";
  job.arguments.insert(job.arguments.begin(), {"-MD", "-MT", "variant", "-MF", depfile});
  const compile::ActionResult outcome = run_nvcc(job, executor, {"variant.fatbin", "variant.d"});

  compile::CompileResult result{.status = outcome.status, .out = outcome.out};
  if (!outcome.err.empty()) result.messages = {outcome.err};
  if (!outcome.ok()) return result;
  if (!outcome.outputs[0] || !outcome.outputs[1]) throw_read_error("nvcc's output", ENOENT);
  result.product = outcome.outputs[0]->bytes;
  for (std::string& path : toolkit::read_depfile(outcome.outputs[1]->bytes))
    result.includes.push_back({std::move(path)});
  result.tools = {job.nvcc, toolkit.bin / "ptxas"};
  return result;
}

std::string preprocess(fleet::VariantPlan variant, const Target& architecture,
                       const BuildSettings& settings, compile::Executor& executor) {
  variant.targets = {architecture};
  compile::CompileJob job = make_variant_job({}, variant, Compression::none, settings);
  job.arguments.front() = "-E";
  const compile::ActionResult outcome = run_nvcc(job, executor, {"variant.ii"});
  if (!outcome.ok() || !outcome.outputs[0])
    throw as_finding({.code = code::compile_failed,
                      .problem = fmt::format("`{}` cannot be preprocessed for {}",
                                             variant.config.source, architecture),
                      .location = variant.config.location,
                      .output = outcome.err});
  return outcome.outputs[0]->bytes;
}

Variant describe_variant(const fleet::VariantConfig& config, const BuildSettings& settings) {
  Variant variant{.requirement = config.requirement};
  const fs::path source = (settings.directory / config.source).lexically_normal();
  const fs::path from_root = source.lexically_relative(settings.root);
  variant.source = *from_root.begin() == ".." ? fs::path(config.source) : from_root;
  if (config.prebuilt) return variant;

  variant.toolkit = settings.toolkit.full_version;
  const auto add_flags_of = [&](const char* variable) {
    const std::string flags = environment_variable(variable).value_or("");
    for (const std::string_view flag : split(flags, " \t\n")) variant.flags.emplace_back(flag);
  };
  add_flags_of("NVCC_PREPEND_FLAGS");
  append(variant.flags, config.flags);
  add_flags_of("NVCC_APPEND_FLAGS");
  const PortablePaths checkout(settings.root);
  for (std::string& flag : variant.flags) flag = checkout.to_relative(flag);
  return variant;
}

}  // namespace cubinet::bundle
