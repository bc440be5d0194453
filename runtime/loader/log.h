// Messages that are not failures. They go to the program's callback, or to standard error.
#pragma once

#include <cubinet/cubinet.h>

#include <string>

namespace cubinet::loader {

void set_log(cubinet_log_callback callback, void* user);
void write_log(cubinet_log_level level, const std::string& message);

}  // namespace cubinet::loader
