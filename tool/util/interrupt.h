// Turns Ctrl-C and termination into an exception, so that destructors remove
// temporary files and no output is left half written.
//
// Long loops call throw_if_interrupted(). A second signal ends the process at once.
#pragma once

#include <exception>
#include <memory>

namespace cubinet::inline util {

class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

// Call once, from main(). Also turns an exceeded file size limit into a write error.
void catch_interrupts();
void throw_if_interrupted();
// Becomes readable at an interrupt, for poll(); negative before catch_interrupts().
int interrupt_descriptor();
// Dies of the signal, so that a shell or make stops too.
[[noreturn]] void exit_as_interrupted();

// While it lives, a handler can run on this thread even if its own stack has overflowed.
class SignalStack {
 public:
  SignalStack();
  ~SignalStack();

 private:
  std::unique_ptr<char[]> memory_;  // null if the thread had such a stack already
};

}  // namespace cubinet::inline util
