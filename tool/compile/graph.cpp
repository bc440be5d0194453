#include "compile/graph.h"

#include <algorithm>

namespace cubinet::compile {

void Graph::add(Step step) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(step));
}

void Graph::put(const std::string& name, File file) {
  const std::scoped_lock lock(mutex_);
  files_[name] = std::move(file);
}

File Graph::get(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find(name);
  return found == files_.end() ? nullptr : found->second;
}

void Graph::start(std::function<void(const Graph&)> done) {
  done_ = std::move(done);
  start_ready_steps(std::unique_lock(mutex_));
}

void Graph::start_steps_if(const std::function<bool(const Step&)>& is_ready) {
  const auto exists = [&](const std::string& file) { return files_.contains(file); };
  waiting_.remove_if([&](const Step& step) {
    if (!std::ranges::all_of(step.stage.inputs, exists) || !is_ready(step)) return false;
    // The earlier a tool comes, the longer is the chain of work that waits for it.
    const int urgency = priorities - 1 - static_cast<int>(step.stage.tool);
    pool_.add([self = shared_from_this(), step] { self->take(step); }, priority_ + urgency);
    ++running_;
    return true;
  });
}

void Graph::start_ready_steps(std::unique_lock<std::mutex> lock) {
  start_steps_if(
      [&](const Step& step) { return step.awaited.empty() || files_.contains(step.awaited); });
  if (running_ == 0) start_steps_if([](const Step&) { return true; });
  if (running_ > 0) return;
  lock.unlock();
  done_(*this);
}

bool Graph::lacks_an_input(const Step& step) const {
  return !step.accepts_null_inputs &&
         std::ranges::any_of(step.stage.inputs, [&](auto& name) { return !files_.at(name); });
}

void Graph::take(const Step& step) {
  std::unique_lock lock(mutex_);
  if (is_wanted(step) && lacks_an_input(step)) {
    publish(step, {{.status = 1}});
  } else if (is_wanted(step)) {
    lock.unlock();
    try {
      std::optional<ActionResult> result = (step.rule ? step.rule : plain_rule_)(step, *this);
      lock.lock();
      if (result) publish(step, std::move(*result));
    } catch (const toolkit::NotUnderstood& reason) {
      lock.lock();
      not_understood_ = reason.what();
    }
  }
  --running_;
  start_ready_steps(std::move(lock));
}

void Graph::publish(const Step& step, ActionResult result) {
  const bool is_trial = !step.prefix.empty();
  for (size_t i = 0; i < step.stage.outputs.size() && (result.ok() || is_trial); ++i)
    files_[step.prefix + step.stage.outputs[i]] = result.ok() ? result.outputs[i] : nullptr;
  if (is_trial) return;
  if (!result.ok()) last_line_ = std::min(last_line_, step.line);
  results_[step.line] = std::move(result);
  if (on_result) on_result(step, results_.size());
}

}  // namespace cubinet::compile
