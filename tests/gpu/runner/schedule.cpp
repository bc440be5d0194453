#include "runner/schedule.h"

#include <algorithm>

#include "util/append.h"
#include "util/text.h"

namespace cubinet::kit {
namespace {

constexpr Seconds shortest_try{0.5};
constexpr int timeouts_before_postponing = 2;

}  // namespace

Schedule::Schedule(const Options& options) : options_(options), queue_{machine_step()} {
  std::vector<std::string> known = waiting();
  for (const Step& step : plan(options.kit, options.size)) {
    known.push_back(step.name);
    if (is_chosen(step)) queue_.push_back(step);
  }
  for (const std::string& chosen : options.steps) {
    const auto holds_it = [&](const Step& step) {
      return step.kind == Step::group ? is_within(chosen, step.name) : chosen == step.name;
    };
    if (std::ranges::none_of(queue_, holds_it))
      throw std::invalid_argument(fmt::format("there is no step `{}`; there are {}",
                                              printable(chosen), list_in_words(known)));
  }
}

std::optional<Result> Schedule::run_next(bool is_simulated) {
  while (!queue_.empty()) {
    const Step step = std::move(queue_.front());
    queue_.pop_front();
    Result result = attempt(step, is_simulated);
    if (result.status == Status::timed_out) note_timeout(step);
    if (step.kind != Step::group || result.status != Status::passed) return result;
    if (auto fault = expand(step, std::move(result))) return fault;
  }
  return std::nullopt;
}

std::vector<std::string> Schedule::waiting() const {
  return transformed(queue_, [](const Step& step) { return step.name; });
}

bool Schedule::is_chosen(const Step& step) const {
  return options_.steps.empty() ||
         std::ranges::any_of(options_.steps, [&](const std::string& chosen) {
           return is_within(step.name, chosen) ||
                  (step.kind == Step::group && is_within(chosen, step.name));
         });
}

Result Schedule::attempt(const Step& step, bool is_simulated) const {
  const Seconds left = options_.budget - elapsed();
  const bool only_describes = step.kind == Step::group || step.name == machine_step().name;
  if (!abandoned_because_.empty()) return {step.name, Status::not_run, abandoned_because_};
  if (options_.lists && !only_describes) return {step.name, Status::skipped, "it was only listed"};
  if (left < shortest_try) return {step.name, Status::not_run, "the budget was spent"};
  if (step.kind == Step::needs_card && is_simulated)
    return {step.name, Status::skipped, "NVIDIA's runtime cannot start on the simulated driver"};
  if (!find_program(options_.kit / step.command[0]))
    return {step.name, Status::missing, "the kit has no program " + step.command[0]};

  Invocation invocation{step.command, step.environment, options_.kit};
  if (step.kind == Step::group) invocation.arguments.emplace_back("--list");
  const Seconds limit = options_.timeout.value_or(step.limit);
  Result result = result_of(step.name, run_for_at_most(std::min(limit, left), invocation));
  // Unless it had its full time, it has not been shown to hang.
  if (result.status == Status::timed_out && left < limit) {
    result.status = result.has_failed_check() ? Status::failed : Status::not_run;
    result.why = "the budget ran out during it";
  }
  return result;
}

std::optional<Result> Schedule::expand(const Step& group, Result listing) {
  std::vector<Step> members;
  for (const std::string& name : listing.members)
    if (Step member = member_of(group, name); is_chosen(member)) members.push_back(member);
  // A misspelt name must not look like one that passed.
  for (const std::string& chosen : options_.steps) {
    const auto matches = [&](const Step& member) { return is_within(member.name, chosen); };
    if (!chosen.starts_with(group.name + '/') || std::ranges::any_of(members, matches)) continue;
    listing.status = Status::missing;
    listing.why = "there is no step `" + chosen + "` on this machine; --list shows them";
  }
  queue_.insert(queue_.begin(), members.begin(), members.end());
  if (listing.status == Status::missing) return listing;
  if (members.empty()) return Result{group.name, Status::skipped, "it has no steps here"};
  return std::nullopt;
}

// The steps of a group have much in common. If all of them hung, they would spend the whole budget
// on one fault, so the others get their turn first.
void Schedule::note_timeout(const Step& step) {
  const std::string group = step.group_name();
  if (++timeouts_[group] < timeouts_before_postponing) return;
  std::ranges::stable_partition(queue_,
                                [&](const Step& other) { return other.group_name() != group; });
}

}  // namespace cubinet::kit
