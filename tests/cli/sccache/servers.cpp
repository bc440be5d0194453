#include "servers.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "core/json_reader.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using namespace std::chrono_literals;

std::string free_port() {
  const Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener.get(), generic, size) != 0 || getsockname(listener.get(), generic, &size) != 0)
    throw std::runtime_error("no free port");
  return std::to_string(ntohs(address.sin_port));
}

Environment private_settings(const fs::path& folder, const Redis& redis) {
  write_file(folder / "config", "", AtomicFile::Durability::quick);
  return {{"SCCACHE_SERVER_UDS", folder / "socket"},         {"SCCACHE_CONF", folder / "config"},
          {"SCCACHE_CACHED_CONF", folder / "cached-config"}, {"SCCACHE_DIR", folder / "cache"},
          {"SCCACHE_REDIS_ENDPOINT", redis.endpoint()},      {"SCCACHE_IDLE_TIMEOUT", "120"}};
}

}  // namespace

Server::Server(Invocation invocation, const std::function<bool()>& is_ready) {
  invocation.arguments.insert(invocation.arguments.begin(),
                              {"setpriv", "--pdeathsig", "KILL", "sh", "-c",
                               R"(echo $$ >"$0" && exec "$@")", folder_ / "pid"});
  ended_ = std::async(std::launch::async, run, invocation);
  while (!is_ready())
    if (ended_.wait_for(10ms) == std::future_status::ready)
      throw std::runtime_error("a server did not start: " + testing::PrintToString(ended_.get()));
}

int Server::pid() const { return std::stoi(read_file(folder_ / "pid")); }

void Server::kill() {
  if (ended_.wait_for(0ms) != std::future_status::ready) ::kill(pid(), SIGKILL);
  ended_.wait();
}

Redis::Redis()
    : port_(free_port()),
      server_({{redis_server(), "--bind", "127.0.0.1", "--port", port_, "--unixsocket",
                folder_ / "socket", "--save", "", "--dir", folder_.path()}},
              [this] { return ask({"ping"}) == "PONG"; }) {}

std::string Redis::ask(const Arguments& command) const {
  Arguments arguments{redis_server().replace_filename("redis-cli"), "-s", folder_ / "socket"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  return std::string(trim(run({arguments}).out));
}

uint64_t Redis::keys() const { return std::stoull(ask({"dbsize"})); }

SccacheServer::SccacheServer(const Redis& redis)
    : settings_(private_settings(folder_.path(), redis)),
      server_(server_invocation(), [this] { return fs::exists(folder_ / "socket"); }) {}

// A client starts another server if it finds this one dead.
SccacheServer::~SccacheServer() { run({{sccache(), "--stop-server"}, settings_}); }

Invocation SccacheServer::server_invocation() const {
  Invocation invocation{{sccache()}, settings_};
  invocation.environment.insert({{"SCCACHE_START_SERVER", "1"}, {"SCCACHE_NO_DAEMON", "1"}});
  return invocation;
}

uint64_t SccacheServer::count(const std::string& name) const {
  const JsonValue report =
      JsonValue::parse(run({{sccache(), "--show-stats", "--stats-format=json"}, settings_}).out);
  const JsonValue& value = report["stats"][name];
  if (name == "compile_requests") return value.u64();
  return value["counts"]["PTX"].u64() + value["counts"]["CUBIN"].u64();
}

}  // namespace cubinet::test
