#include "compile/executor.h"

#include <algorithm>

#include "compile/cache/record.h"
#include "util/settings.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

bool holds_copy_of(const ActionResult& result, const Contents& input) {
  return std::ranges::any_of(result.outputs, [&](const File& output) {
    return output && search(output->bytes, input.bytes);
  });
}

// Sets `stale` to the reason if the entry no longer holds.
std::optional<ActionResult> read_entry(std::string_view entry, const Checkout& checkout,
                                       std::string& stale) {
  RecordReader record(entry);
  ActionResult result{.cached = true};
  if (const std::string_view snapshot = record.view(); !snapshot.empty()) {
    result.reads = check_snapshot(snapshot, checkout, stale);
    if (!result.reads) return std::nullopt;
  }
  result.status = static_cast<int>(record.number());
  result.cost.total = record.seconds();
  result.out = checkout.paths.to_local(record.view());
  result.err = checkout.paths.to_local(record.view());
  while (!record.done())
    result.outputs.push_back(record.number() != 0 ? make_file(record.text()) : nullptr);
  return result;
}

// Another machine's entry as this one would have written it, if it holds here.
std::optional<std::string> adopt_entry(std::string_view entry, const Checkout& checkout,
                                       std::string& stale) {
  RecordReader record(entry);
  const std::string_view foreign = record.view();
  const auto snapshot = foreign.empty() ? "" : adopt_snapshot(foreign, checkout, stale);
  if (!snapshot) return std::nullopt;
  return RecordWriter().add(*snapshot).bytes() + std::string(record.rest());
}

}  // namespace

// Makes equal actions take turns.
class Executor::Claim {
 public:
  Claim(Executor& executor, const Digest& key) : executor_(executor), key_(key) {
    std::unique_lock lock(executor.mutex_);
    executor.released_.wait(lock, [&] { return executor.claimed_.insert(key).second; });
  }
  ~Claim() {
    const std::scoped_lock lock(executor_.mutex_);
    executor_.claimed_.erase(key_);
    executor_.released_.notify_all();
  }

 private:
  Executor& executor_;
  Digest key_;
};

ActionResult Executor::run(const Action& action) {
  if (action.keep == Action::Keep::nothing || !action.program.digest) {
    ActionResult result = execute(action);
    if (action.review) action.review(result);
    return result;
  }

  const Key key = action.key();
  std::vector<Digest> entries{key.digest()};
  File copied;
  for (const auto& [name, file] : action.inputs)
    if (name == action.copied_input) copied = file;
  if (copied) entries.push_back(Key(key).add("the copied input", copied->digest).digest());

  const Claim claim(*this, entries[0]);
  std::string stale;
  for (const Digest& entry : entries)
    if (auto result = recall(action, entry, stale)) return std::move(*result);
  for (const Digest& entry : entries)
    if (auto result = download(action, entry, stale)) return std::move(*result);
  if (settings().logs(LogLevel::debug)) {
    const std::string name =
        fmt::format("{}: {} {}", action.source, action.program.name, action.target);
    if (stale.empty()) stale = key.note_miss((action.command.directory / name).native(), store_);
    log(LogLevel::debug, fmt::format("{} runs, because {}", name, action.checkout.to_local(stale)));
  }

  ActionResult result = execute(action);
  const bool is_wanted =
      result.ok() || (action.keep == Action::Keep::errors_too && !result.was_killed());
  const bool is_approved = !action.review || action.review(result);
  if (is_wanted && is_approved)
    keep(action, entries[copied && holds_copy_of(result, *copied) ? 1 : 0], result);
  return result;
}

std::optional<ActionResult> Executor::find(const Action& action) {
  std::string stale;
  const Digest key = action.key().digest();
  if (auto result = recall(action, key, stale)) return result;
  return download(action, key, stale);
}

void Executor::remember(const Action& action, const ActionResult& result) {
  keep(action, action.key().digest(), result);
}

ActionResult Executor::execute(const Action& action) {
  if (action.compose) {
    Action plain = action;
    plain.keep = Action::Keep::nothing;
    plain.review = nullptr;
    plain.delegate = nullptr;
    plain.compose = nullptr;
    return action.compose(plain);
  }
  const Budget::Lease lease(budget_);
  const uint64_t started = microseconds_now();
  ActionResult result = action.delegate ? action.delegate(action, runner_) : runner_(action);
  result.cost = {result.cpu_seconds};
  count(action, result, started);
  return result;
}

void Executor::keep(const Action& action, const Digest& key, const ActionResult& result) {
  if (any_changed_since(action.program.files, action.program.read_at)) return;
  const std::optional<std::string> snapshot =
      result.reads ? take_snapshot(*result.reads, action.program.read_at,
                                   {action.command.directory, action.checkout, store_})
                   : "";
  if (!snapshot) return;
  RecordWriter record;
  record.add(*snapshot).add(result.status).add_seconds(result.cost.total);
  record.add(action.checkout.to_portable(result.out)).add(action.checkout.to_portable(result.err));
  for (const File& output : result.outputs) {
    record.add(output ? 1 : 0);
    if (output) record.add(output->bytes);
  }
  // A failure may be this machine's own, as when it runs out of memory.
  if (result.ok())
    store_.put_shared(key, record.bytes());
  else
    store_.put(key, record.bytes());
  const std::scoped_lock lock(mutex_);
  made_.insert(key);
}

std::optional<ActionResult> Executor::recall(const Action& action, const Digest& key,
                                             std::string& stale) {
  const uint64_t started = microseconds_now();
  const std::optional<std::string> entry = store_.get(key);
  if (!entry) return std::nullopt;
  auto result = read_entry(*entry, {action.command.directory, action.checkout, store_}, stale);
  if (result) count_hit(action, key, *result, started);
  return result;
}

std::optional<ActionResult> Executor::download(const Action& action, const Digest& key,
                                               std::string& stale) {
  const uint64_t started = microseconds_now();
  const Checkout checkout{action.command.directory, action.checkout, store_};
  std::optional<ActionResult> result;
  const bool is_hit = store_.get_remote(key, [&](std::string_view foreign) {
    const std::optional<std::string> entry = adopt_entry(foreign, checkout, stale);
    if (entry) result = read_entry(*entry, checkout, stale);
    if (!result || result->outputs.size() < action.outputs.size()) return false;
    store_.put(key, *entry);
    return true;
  });
  if (!is_hit) return std::nullopt;
  count_hit(action, key, *result, started);
  return result;
}

void Executor::count_hit(const Action& action, const Digest& key, ActionResult& result,
                         uint64_t started) {
  std::unique_lock lock(mutex_);
  const bool is_ours = made_.contains(key);
  lock.unlock();
  if (is_ours) return;
  result.cost.saved = result.cost.total;
  count(action, result, started);
}

void Executor::count(const Action& action, const ActionResult& result, uint64_t started) {
  store_.count(std::string(result.cached ? counter::stage_hit : counter::stage_run) +
               action.program.name);
  add_to_trace({action.source, action.program.name, action.target, started, microseconds_now(),
                result.cpu_seconds, result.cached});
}

void Executor::add_to_trace(StageTiming timing) {
  const std::scoped_lock lock(mutex_);
  trace_.push_back(std::move(timing));
}

Trace Executor::trace() const {
  const std::scoped_lock lock(mutex_);
  return trace_;
}

}  // namespace cubinet::compile
