#include "servers.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <random>
#include <ranges>
#include <stdexcept>
#include <thread>

namespace cubinet::test {
namespace {

using namespace std::chrono_literals;

bool comes_true_within(std::chrono::seconds limit, const std::function<bool()>& is_so) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!is_so()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(100ms);
  }
  return true;
}

// It is not reaped, so that its number cannot pass to another process.
bool has_exited(pid_t process) {
  siginfo_t info{};
  return waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

fs::path cluster_part(const fs::path& relative) {
  fs::path path = PARTS_DIR / relative;
  if (!fs::exists(path))
    throw std::runtime_error(path.string() + " is missing; `./dev test-cluster` sets it up");
  return path;
}

// Below the range of outgoing connections, one of which could take it before the server does.
int free_port() {
  static int next = 20000 + static_cast<int>(std::random_device()() % 10000);
  for (; next < 32768; ++next) {
    const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address{AF_INET, htons(next), {htonl(INADDR_LOOPBACK)}};
    if (bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
      return next++;
  }
  throw std::runtime_error("no port is free on loopback");
}

Servers::~Servers() {
  for (const Server& server : std::views::reverse(servers_)) {
    kill(server.process, SIGTERM);
    comes_true_within(10s, [&] { return has_exited(server.process); });
    kill(-server.process, SIGKILL);
    waitpid(server.process, nullptr, 0);
  }
}

Arguments Servers::isolated(const Arguments& arguments, const Environment& environment) const {
  Arguments all{"/usr/bin/env", "-i", "HOME=" + folder.path().string(),
                "PATH=" + environment_variable("PATH").value_or("/usr/bin:/bin")};
  for (const auto& [name, value] : environment) all.push_back(name + '=' + value);
  all.insert(all.end(), arguments.begin(), arguments.end());
  return all;
}

void Servers::start(const std::string& name, const Arguments& arguments,
                    const Environment& environment) {
  Arguments words = isolated(arguments, environment);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  const fs::path log = folder / (name + ".log");
  const Descriptor output(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  const pid_t process = output ? fork() : -1;
  if (process < 0) fail("cannot start " + name);
  if (process == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);
    if (chdir(folder.path().c_str()) == 0) execv(pointers[0], pointers.data());
    _exit(127);
  }
  servers_.push_back({process, log});
}

void Servers::wait_until(const std::string& what, const std::function<bool()>& is_so) const {
  const bool came_true = comes_true_within(180s, [&] {
    for (const Server& server : servers_)
      if (has_exited(server.process))
        fail(fmt::format("{} exited before {}", server.log.stem().string(), what));
    return is_so();
  });
  if (!came_true) fail("gave up waiting until " + what);
}

Outcome Servers::run(const Arguments& arguments, const Environment& environment) const {
  return cubinet::run({.arguments = isolated(arguments, environment), .directory = folder.path()});
}

void Servers::fail(std::string problem) const {
  constexpr size_t shown = 2000;
  for (const Server& server : servers_) {
    const std::string log = read_file(server.log);
    problem += fmt::format("\n--- {}\n{}", server.log.filename().string(),
                           log.substr(log.size() - std::min(log.size(), shown)));
  }
  throw std::runtime_error(problem);
}

std::string output_of(const Outcome& outcome) {
  if (!outcome.ok())
    throw std::runtime_error(
        fmt::format("exit {}\n{}{}", outcome.status, outcome.out, outcome.err));
  return outcome.out;
}

}  // namespace cubinet::test
