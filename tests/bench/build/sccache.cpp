// sccache compiles in a server, so the client's CPU time says little. The server here is
// our own child, on a socket in a private folder, and its time is added to the client's.

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "compiler.h"
#include "util/diagnostic.h"
#include "util/text.h"

namespace cubinet::bench {
namespace {

using namespace std::chrono_literals;

// The process that listens on the socket, or 0.
pid_t listener_on(const fs::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  const Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0)
    getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

// User and system time of a process and of the children that it has waited for.
uint64_t clock_ticks_of(pid_t process) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", process));
  const auto after_name = split(std::string_view(stat).substr(stat.rfind(')') + 1), " ");
  constexpr size_t utime = 11;
  constexpr size_t cstime = 14;
  uint64_t ticks = 0;
  for (size_t i = utime; i <= cstime; ++i) ticks += std::stoull(std::string(after_name.at(i)));
  return ticks;
}

class Sccache : public Compiler {
 public:
  Sccache() : Compiler(tool::sccache) {
    const fs::path socket = folder / "socket";
    write_file(folder / "config", "", AtomicFile::Durability::quick);
    settings = {{"SCCACHE_SERVER_UDS", socket},
                {"SCCACHE_DIR", folder / "cache"},
                {"SCCACHE_CONF", folder / "config"},
                {"SCCACHE_CACHED_CONF", folder / "cached-config"}};
    Invocation server = invocation({program_});
    server.environment.insert(
        {{"SCCACHE_START_SERVER", "1"}, {"SCCACHE_NO_DAEMON", "1"}, {"SCCACHE_IDLE_TIMEOUT", "0"}});
    ended_ = std::async(std::launch::async, run, server);
    for (; server_ == 0; server_ = listener_on(socket))
      if (has_ended_within(20ms))
        throw Error({.code = code::cannot_run,
                     .problem = "sccache's server did not start",
                     .helps = {"use sccache 0.9 or later, and a short TMPDIR"},
                     .output = ended_.get().err});
  }

  ~Sccache() override {
    if (!has_ended_within(0ms)) kill(server_, SIGTERM);
  }

  Compile compile(const Unit& unit) override {
    const uint64_t before = clock_ticks_of(server_);
    Compile result = compile_object({program_}, unit);
    result.cpu_seconds +=
        static_cast<double>(ticks_once_idle() - before) / static_cast<double>(sysconf(_SC_CLK_TCK));
    return result;
  }

 private:
  bool has_ended_within(std::chrono::milliseconds time) const {
    return ended_.wait_for(time) == std::future_status::ready;
  }

  // The server may still be storing a result after it has answered.
  uint64_t ticks_once_idle() const {
    for (uint64_t ticks = clock_ticks_of(server_);;) {
      std::this_thread::sleep_for(50ms);
      const uint64_t later = clock_ticks_of(server_);
      if (std::exchange(ticks, later) == later) return ticks;
    }
  }

  fs::path program_ = required_program(tool::sccache);
  std::future<Outcome> ended_;  // its destructor waits for the server
  pid_t server_ = 0;
};

}  // namespace

std::unique_ptr<Compiler> make_sccache() { return std::make_unique<Sccache>(); }

}  // namespace cubinet::bench
