// The program behind run.sh. It is static, and never touches a GPU itself, so that it outlives
// whatever a step does to the driver.
#include <map>
#include <ranges>

#include "runner/record.h"
#include "runner/schedule.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::kit {
namespace {

enum ExitStatus { all_passed, some_failed, nothing_ran };
using Counts = std::map<Status, int>;

void show(const Result& result) {
  print(fmt::format("{:<9} {:5.1f} s  {}\n", to_string(result.status), result.duration.count(),
                    printable(result.name)));
  const auto note = [](const std::string& text) { print("    " + printable(text) + '\n'); };
  for (const std::string& line : result.prose | std::views::take(40)) note(line);
  for (const Check& check : result.checks | std::views::take(40))
    note(to_string(check.status) + ": " + check.text);
  const bool checks_explain_it = result.status == Status::skipped && !result.checks.empty();
  if (!result.why.empty() && !checks_explain_it) note(result.why);
}

void show_best_settings(const Record& record) {
  const Json sweep = record.ranked_sweep();
  for (const auto& [problem, ranked] : sweep.items())
    print(fmt::format("The fastest setting for {} is {}.\n", problem,
                      ranked.at(0).value("setting", "")));
}

ExitStatus conclude(const Counts& counts, bool is_simulated) {
  std::vector<std::string> parts;
  bool is_clean = true;
  for (const auto& [status, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, to_string(status)));
    is_clean &= Result{.status = status}.is_good();
  }
  print("Steps: " + join(parts, ", ") + ".\n");
  if (is_simulated) print("This was the SIMULATED driver. Nothing ran on a GPU.\n");
  if (!is_clean) print("Some steps FAILED, or did not run.\n");
  if (is_clean && !is_simulated) print("All checks passed.\n");
  return is_clean ? all_passed : some_failed;
}

ExitStatus run_steps(const Options& options) {
  Schedule schedule(options);
  Record record(options.record, options.budget);
  record.save(schedule.waiting(), {});  // better to find now that it cannot be written

  Counts counts;
  bool has_gpu = true;
  while (std::optional<Result> result = schedule.run_next(record.is_simulated())) {
    record.add(*result);
    record.save(schedule.waiting(), schedule.elapsed());
    ++counts[result->status];
    if (has_gpu) show(*result);
    if (result->name == machine_step().name && result->status != Status::passed) {
      has_gpu = false;
      schedule.abandon("there is no usable GPU");
    }
  }

  if (!record.is_simulated()) show_best_settings(record);
  print(fmt::format("The record is in {}.\n", options.record));
  if (has_gpu) return conclude(counts, record.is_simulated());
  print("Nothing ran on a GPU.\n");
  return nothing_ran;
}

ExitStatus list_steps(const Options& options) {
  Schedule schedule(options);
  ExitStatus status = all_passed;
  while (const std::optional<Result> result = schedule.run_next(/*is_simulated=*/false)) {
    if (result->is_good()) {
      print(printable(result->name) + '\n');
      continue;
    }
    show(*result);
    if (result->name == machine_step().name) return nothing_ran;
    status = some_failed;
  }
  return status;
}

}  // namespace
}  // namespace cubinet::kit

int main(int argc, char** argv) {
  using namespace cubinet;
  catch_interrupts();
  try {
    const kit::Options options = kit::read_options(argc, argv);
    if (!options.wants_help)
      return options.lists ? kit::list_steps(options) : kit::run_steps(options);
    print(kit::usage);
    return 0;
  } catch (const Interrupted&) {
    exit_as_interrupted();
  } catch (const std::exception& error) {
    print_error(std::string(trim(error.what())) + '\n');
    return kit::nothing_ran;
  }
}
