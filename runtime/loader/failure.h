// How the loader fails: with one exception inside, which the C ABI turns into a
// status and this thread's message.
#pragma once

#include <cubinet/cubinet.h>
#include <pthread.h>

#include <initializer_list>
#include <string>
#include <string_view>

namespace cubinet::loader {

// A message in parts. Joining them out of line keeps the library small.
using Words = std::initializer_list<std::string_view>;

// Not a std::exception: it never leaves the library.
struct Failure {
  cubinet_status status = CUBINET_ERROR_INTERNAL;
  std::string message;
  int driver_error = 0;
};

// Control characters become escapes, so that no name can forge a line or steer a terminal.
std::string join(Words words);
// Adds a line such as "  note: ...".
void add_line(std::string& message, std::string_view label, Words words);
std::string number(uint64_t value);

[[noreturn]] void fail(cubinet_status status, Words problem, Words help, int driver_error = 0);

// One text for each thread. Unlike a thread_local string, it still works in static
// destructors, and leaves no code to run at thread exit after the library is unloaded.
class ThreadText {
 public:
  ThreadText() noexcept;

  const char* set(std::string_view text) const noexcept;
  const char* get() const noexcept;

 private:
  pthread_key_t key_{};
  bool has_key_;
};

// Makes the exception in flight this thread's last failure.
cubinet_status record_current_exception() noexcept;
const char* last_message() noexcept;
int last_driver_error() noexcept;

const char* status_name(cubinet_status status) noexcept;

}  // namespace cubinet::loader
