// A runner that starts no program, for testing the executor and the modes in milliseconds.
#pragma once

#include <mutex>

#include "compile/executor.h"
#include "harness/workspace.h"

namespace cubinet::test {

// Each output of a fake run is `TOOL(INPUTS)`, so a product spells out how it was made.
class FakeTools : public Workspace {
 protected:
  compile::ActionResult run_fake(const compile::Action& action) {
    std::string inputs;
    for (const auto& [name, file] : action.inputs) inputs += file->bytes;
    compile::ActionResult result;
    result.outputs.assign(action.outputs.size(),
                          compile::make_file(action.program.name + '(' + inputs + ')'));
    {
      const std::scoped_lock lock(mutex_);
      runs.push_back(action.program.name + ' ' + action.target);
    }
    if (behave) behave(action, result);
    return result;
  }

  // As if in a new process, with the same cache.
  compile::Executor& restart(size_t jobs = 1) {
    runs.clear();
    return executor.emplace(store, jobs, [this](const auto& action) { return run_fake(action); });
  }

  uint64_t count(const std::string& counter) {
    store.flush();
    return store.counters()[counter];
  }

  compile::Store store{cache_path(), 1'000'000};
  std::optional<compile::Executor> executor;
  std::vector<std::string> runs;  // `cicc compute_80`
  std::function<void(const compile::Action&, compile::ActionResult&)> behave;

 private:
  std::mutex mutex_;
};

}  // namespace cubinet::test
