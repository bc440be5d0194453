// Real servers that belong to one test: its own children, at addresses that nobody else has.
#pragma once

#include <functional>
#include <future>

#include "harness/workspace.h"

namespace cubinet::test {

class Server {
 public:
  // Returns once `is_ready`, and throws if the server ends first.
  Server(Invocation invocation, const std::function<bool()>& is_ready);
  ~Server() { kill(); }

  int pid() const;
  void kill();

 private:
  TemporaryDirectory folder_;
  std::future<Outcome> ended_;
};

// On a free port of the loopback address.
class Redis {
 public:
  Redis();

  std::string endpoint() const { return "tcp://127.0.0.1:" + port_; }
  Server& server() { return server_; }
  uint64_t keys() const;

 private:
  std::string ask(const Arguments& command) const;

  TemporaryDirectory folder_;
  std::string port_;
  Server server_;
};

// One machine's sccache, on a private socket, with Redis as its only storage.
class SccacheServer {
 public:
  explicit SccacheServer(const Redis& redis);
  ~SccacheServer();

  const Environment& settings() const { return settings_; }
  Server& server() { return server_; }
  // `compile_requests`, or a count by language such as `cache_hits`.
  uint64_t count(const std::string& name) const;

 private:
  Invocation server_invocation() const;

  TemporaryDirectory folder_;
  Environment settings_;
  Server server_;
};

}  // namespace cubinet::test
