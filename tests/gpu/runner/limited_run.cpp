#include "runner/limited_run.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "util/terminal.h"

namespace cubinet::kit {
namespace {

using namespace std::chrono_literals;

constexpr size_t most_output = 1 << 20;
constexpr Seconds time_to_die = 2s;

[[noreturn]] void become_step(const Invocation& invocation, int output) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // outside our group, it would survive whatever kills us
  const rlimit no_dump{};            // a process with a context has gigabytes to dump
  setrlimit(RLIMIT_CORE, &no_dump);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  try {
    fs::current_path(invocation.directory);
    replace_process(invocation);
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  _exit(127);
}

// Leaves the child unreaped, so that the number of its group cannot pass to another process.
std::optional<Ending> await(pid_t child, Seconds limit) {
  for (const auto deadline = Clock::now() + limit;; std::this_thread::sleep_for(5ms)) {
    siginfo_t info{};
    waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid == child)
      return info.si_code == CLD_EXITED ? Ending{info.si_status} : Ending{.signal = info.si_status};
    if (Clock::now() >= deadline) return std::nullopt;
    throw_if_interrupted();
  }
}

class ProcessGroup : NonCopyable {
 public:
  ProcessGroup(const Invocation& invocation, int output) : leader_(fork()) {
    if (leader_ < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
    if (leader_ == 0) become_step(invocation, output);
    setpgid(leader_, leader_);  // the child may not have come so far when we kill it
  }

  // The wait gives the driver time to free the GPU for the next step.
  ~ProcessGroup() {
    kill(-leader_, SIGKILL);
    const auto deadline = Clock::now() + time_to_die;
    while (waitpid(leader_, nullptr, WNOHANG) == 0 && Clock::now() < deadline)
      std::this_thread::sleep_for(5ms);
  }

  std::optional<Ending> wait(Seconds limit) const { return await(leader_, limit); }

 private:
  pid_t leader_;
};

}  // namespace

LimitedRun run_for_at_most(Seconds limit, Invocation invocation) {
  const auto start = Clock::now();
  const TemporaryDirectory scratch;
  const fs::path log = scratch / "output";
  const Descriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!output) throw_write_error(log, errno);
  invocation.environment["TMPDIR"] = fs::absolute(scratch.path());

  std::signal(SIGCHLD, SIG_DFL);  // if our parent ignored it, there would be no status to wait for
  const std::optional<Ending> ending = ProcessGroup(invocation, output.get()).wait(limit);
  return {ending, InputFile(log).read(0, most_output), Clock::now() - start};
}

}  // namespace cubinet::kit
