#include "util/interrupt.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

namespace cubinet::inline util {
namespace {

std::atomic<int> received_signal = 0;
int wake_up = -1;

void on_interrupt(int number) {
  received_signal = number;
  eventfd_write(wake_up, 1);
}

void handle(int number, void (*handler)(int), int flags) {
  struct sigaction action{};
  // A signal that our parent ignores, as under nohup, stays ignored.
  if (sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(number, &action, nullptr);
}

}  // namespace

void catch_interrupts() {
  wake_up = eventfd(0, EFD_CLOEXEC);
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    handle(number, on_interrupt, static_cast<int>(SA_RESETHAND));
  // A handler, unlike SIG_IGN, is not passed on to the compilers that we start.
  handle(SIGXFSZ, [](int) {}, 0);
}

void throw_if_interrupted() {
  if (received_signal != 0) throw Interrupted();
}

int interrupt_descriptor() { return wake_up; }

SignalStack::SignalStack() {
  constexpr size_t size = 64 << 10;
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  memory_ = std::make_unique_for_overwrite<char[]>(size);
  stack = {.ss_sp = memory_.get(), .ss_size = size};
  sigaltstack(&stack, nullptr);
}

SignalStack::~SignalStack() {
  const stack_t none{.ss_flags = SS_DISABLE};
  if (memory_) sigaltstack(&none, nullptr);
}

void exit_as_interrupted() {
  std::raise(received_signal);
  _exit(128 + received_signal);
}

}  // namespace cubinet::inline util
