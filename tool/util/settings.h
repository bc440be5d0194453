// The environment, which is read once, and the meaning of each of cubinet's own variables.
//
// Keys, child processes and settings all see this one copy. A value is checked when it is asked
// for, so a bad one throws Error only in the commands that use it.
#pragma once

#include <chrono>

#include "core/target.h"
#include "util/process.h"

namespace cubinet::inline util {

enum class LogLevel { info, debug };

struct RemoteSettings {
  std::string url;  // with a final slash, and perhaps a password
  std::string token;
  bool read_only = false;
  std::chrono::milliseconds timeout = std::chrono::seconds(2);

  // The URL without its user and password. Only this may be shown or stored.
  std::string address() const;
};

struct Settings {
  Environment variables;

  // Empty if it is not set.
  std::string text(const std::string& name) const;

  std::string mode() const { return text("CUBINET_MODE"); }
  fs::path cache_folder() const;  // empty if there is no home
  uint64_t cache_size() const;
  std::optional<size_t> jobs() const;
  // These five are empty if they are not set.
  fs::path base_folder() const;
  fs::path sccache() const;
  fs::path trace_file() const { return text("CUBINET_TRACE"); }
  fs::path journal_file() const { return text("CUBINET_JOURNAL"); }
  std::vector<Target> targets() const;
  std::optional<RemoteSettings> remote() const;
  bool logs(LogLevel level) const;

 private:
  [[noreturn]] void refuse(const char* name, std::string_view fault, std::string help) const;
};

// They may be changed only while no other thread runs.
Settings& settings();

// Writes a line to standard error, if CUBINET_LOG asks for that level.
void log(LogLevel level, std::string_view message);

}  // namespace cubinet::inline util
