#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/plan_options.h"
#include "compile/cache/store.h"
#include "compile/codes.h"
#include "compile/run/build_environment.h"
#include "compile/run/shadow_toolkit.h"
#include "compile/run/summary.h"
#include "util/append.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

// Every launcher would refuse these, in the middle of a build that may hide its output.
void check_settings() {
  compile::choose_mode();
  settings().base_folder();
  settings().jobs();
  const compile::Store store;
}

fs::path shadow_of(const toolkit::Toolkit& toolkit, const std::vector<Target>& targets,
                   const TemporaryDirectory& scratch, std::vector<Diagnostic>& remarks) {
  const auto make_under = [&](const fs::path& folder) {
    return compile::make_shadow_toolkit(folder / "toolkits", toolkit, installed_launcher(),
                                        targets);
  };
  // PATH cannot hold a colon.
  if (const fs::path cache = settings().cache_folder();
      !cache.empty() && !contains(cache.native(), ":")) {
    if (shell_quote(cache.native()) != cache.native())
      remarks.push_back(as_note(
          {.code = code::setting_replaced,
           .problem =
               fmt::format("CUDA_HOME will be under `{}`, which a Makefile may not quote", cache),
           .helps = {"if the build cannot find nvcc, set CUBINET_CACHE_DIR to a plainer path"}}));
    try {
      return make_under(cache);
    } catch (const Error& error) {
      if (error.diagnostics().front().code != code::cannot_write) throw;
    }
  }
  remarks.push_back(as_warning(
      {.code = code::cannot_write,
       .problem = "the cache's folder cannot hold this build's `nvcc`, so a build folder that is "
                  "configured now will not work after this run",
       .helps = {
           "set CUBINET_CACHE_DIR to a folder that you can write, with no `:` in its path"}}));
  return make_under(scratch.path());
}

Ending run_adopted(const Strings& command, const PlanOptions& options) {
  check_settings();
  const std::optional<fleet::Fleet> fleet = options.fleet.resolve();
  std::vector<Diagnostic> remarks;
  const toolkit::Toolkit toolkit = compile::toolkit_for_build(options.nvcc, remarks);
  const fleet::Plan plan =
      fleet ? fleet::make_plan(*fleet, toolkit, options.policy()) : fleet::Plan();
  const std::vector<Target> targets = fleet::targets_of(plan.targets);
  append(remarks, plan.diagnostics);

  const TemporaryDirectory scratch;
  Environment environment = compile::build_environment(
      shadow_of(toolkit, targets, scratch, remarks), installed_launcher(), targets, remarks);
  const fs::path journal = fs::absolute(scratch / "journal");
  write_file(journal, "");
  environment["CUBINET_JOURNAL"] = journal;
  // The build's tools will change folder.
  for (const char* name : {"CUBINET_CACHE_DIR", "CUBINET_TRACE"})
    if (const std::string path = settings().text(name); !path.empty())
      environment[name] = fs::absolute(path);
  report_all(remarks);
  print_error(fmt::format("cubinet: {}, with CUDA {}\n",
                          fleet ? fleet::targets_in_words(targets) : "the build's own targets",
                          toolkit.version));

  const Ending ending = run_in_foreground({command, environment});
  const std::vector<compile::JournalEntry> compiles = compile::read_journal(journal);
  for (const compile::JournalEntry& entry : compiles)
    compile::add_to_journal(entry);  // that of a run around this one
  const compile::RunSummary summary = compile::summarise_run(compiles, plan.pools, targets);
  print_error(summary.text);
  report_all(summary.warnings);
  return ending;
}

}  // namespace

Exit run_run(CommandLine& line) {
  Strings command;
  PlanOptions options;
  options.declare_targets(line, toolkit_order_of_run);
  line.after_dashes("COMMAND", command);
  line.parse(
      "cubinet run --fleet fleet.toml -- pip wheel .\n"
      "cubinet run --gpu A100 --gpu H100 -- make -j8");
  if (command.empty())
    misuse("no command was given", "put it after `--`, as in `cubinet run --gpu H100 -- make`");
  return static_cast<Exit>(end_like(run_adopted(command, options)));
}

}  // namespace cubinet::cli
