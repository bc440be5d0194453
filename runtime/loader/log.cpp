#include "loader/log.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace cubinet::loader {
namespace {

void to_standard_error(cubinet_log_level level, const char* message, void* /*user*/) {
  const char* variable = std::getenv("CUBINET_LOG");
  const std::string_view setting = variable ? variable : "";
  const bool is_warning = level == CUBINET_LOG_WARNING;
  const bool wants_all = setting == "info" || setting == "debug" || setting == "1";
  if (wants_all || (is_warning && setting != "off" && setting != "0"))
    std::fprintf(stderr, "cubinet: %s%s\n", is_warning ? "warning: " : "", message);
}

std::mutex mutex;
cubinet_log_callback sink = to_standard_error;
void* sink_user = nullptr;

}  // namespace

void set_log(cubinet_log_callback callback, void* user) {
  const std::scoped_lock lock(mutex);
  sink = callback ? callback : to_standard_error;
  sink_user = user;
}

void write_log(cubinet_log_level level, const std::string& message) {
  const std::scoped_lock lock(mutex);
  sink(level, message.c_str(), sink_user);
}

}  // namespace cubinet::loader
