// Gives ENTRY_POINT to libFuzzer. Its own limits are in wall time, which says little on a busy
// machine, so a hang and the end of a run are both measured in CPU time here.
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>

#include "fuzz/entry_points.h"

namespace {

constexpr int longest_input_seconds = 10;

void report_hang(int /*signal*/) {
  constexpr std::string_view message = "ERROR: one input took too much CPU time\n";
  [[maybe_unused]] const auto ignored = write(STDERR_FILENO, message.data(), message.size());
  std::abort();
}

// At this signal libFuzzer prints its figures and exits with 0.
void finish_run(int /*signal*/) { std::raise(SIGUSR1); }

void set_hang_timer(int seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  std::signal(SIGPROF, report_hang);
  std::signal(SIGXCPU, finish_run);  // from `ulimit -S -t`
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  set_hang_timer(longest_input_seconds);
  cubinet::fuzz::ENTRY_POINT({reinterpret_cast<const char*>(data), size});
  set_hang_timer(0);
  return 0;
}
