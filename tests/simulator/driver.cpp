// The life of the driver's state, and the controls that simulator.h offers.
#include "driver.h"

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "environment.h"

namespace cubinet::sim {
namespace {

void mark_dead(Object& object) {
  object.alive = false;
  for (Object* dependent : std::exchange(object.dependents, {})) mark_dead(*dependent);
}

std::vector<std::size_t> rows_named(std::string_view name) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < entry_points.size(); ++row)
    if (entry_points[row].name() == name) rows.push_back(row);
  if (rows.empty()) throw std::invalid_argument(std::string(name) + " is not simulated");
  return rows;
}

void trace(const std::string& line) {
  const std::string& path = driver().machine.trace_file;
  if (path.empty()) return;
  std::FILE* file = std::fopen(path.c_str(), "ae");
  if (file) std::fputs((line + '\n').c_str(), file);
  if (!file || std::fclose(file) != 0) std::perror(("simulated driver: " + path).c_str());
}

std::string text(const Dim3& size) {
  return std::to_string(size[0]) + ',' + std::to_string(size[1]) + ',' + std::to_string(size[2]);
}

}  // namespace

Process::Process() { driver.emplace().machine = machine_from_environment(); }

void destroy(Object& object) {
  mark_dead(object);
  std::erase_if(driver().allocations, [](const auto& each) { return !each.second.owner->alive; });
  std::erase_if(driver().captures, [](const auto& each) { return !each.first->alive; });
}

void record(const Load& load) {
  constexpr std::array kinds{"none", "cubin", "ptx"};
  driver().loads.push_back(load);
  trace("load device=" + std::to_string(load.device) +
        " kind=" + kinds.at(static_cast<std::size_t>(load.kind)) + " target=" + load.target +
        " result=" + std::to_string(load.result));
}

void record(const Launch& launch) {
  driver().launches.push_back(launch);
  trace("launch kernel=" + launch.kernel + " device=" + std::to_string(launch.device) +
        " target=" + launch.target + " grid=" + text(launch.grid) + " block=" + text(launch.block) +
        " cluster=" + text(launch.cluster) + " shared=" + std::to_string(launch.shared_memory));
}

void configure(const Machine& machine) {
  const std::scoped_lock lock(process().mutex);
  destroy(driver().root);
  ++process().generation;
  process().driver.emplace().machine = machine;
}

void reset() { configure(machine_from_environment()); }

std::vector<Load> loads() {
  const std::scoped_lock lock(process().mutex);
  return driver().loads;
}

std::vector<Launch> launches() {
  const std::scoped_lock lock(process().mutex);
  return driver().launches;
}

std::uint64_t calls(std::string_view entry_point) {
  std::uint64_t count = 0;
  for (const std::size_t row : rows_named(entry_point)) count += driver().calls[row];
  return count;
}

std::uint64_t total_calls() {
  return std::accumulate(driver().calls.begin(), driver().calls.end(), std::uint64_t{0});
}

void fail_calls(std::string_view entry_point, CUresult error) {
  for (const std::size_t row : rows_named(entry_point)) driver().injected_errors[row] = error;
}

void reject_images(const std::string& target, CUresult error) {
  const std::scoped_lock lock(process().mutex);
  driver().rejected_targets[target] = error;
}

void set_recording(bool on) { driver().recording = on; }

void set_executor(std::function<void(const Launch&)> executor) {
  const std::scoped_lock lock(process().mutex);
  driver().executor = std::move(executor);
}

}  // namespace cubinet::sim
