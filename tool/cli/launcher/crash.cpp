#include "cli/launcher/crash.h"

#include <unistd.h>

#include <csignal>

#include "util/append.h"
#include "util/interrupt.h"

namespace cubinet::cli {
namespace {

// Made beforehand, since a handler cannot allocate. Never freed, since one may run during exit.
char** restart_command = nullptr;

void restart(int number) {
  execv("/proc/self/exe", restart_command);
  std::raise(number);
}

}  // namespace

void fall_back_on_crash(const Arguments& command) {
  static auto& words = *new Arguments{"cubinet-launch", std::string(after_crash)};
  static auto& pointers = *new std::vector<char*>;
  static const SignalStack stack;
  append(words, command);
  pointers =
      transformed(words, [](const std::string& word) { return const_cast<char*>(word.data()); });
  pointers.push_back(nullptr);
  restart_command = pointers.data();

  struct sigaction action{};
  action.sa_handler = restart;
  action.sa_flags = static_cast<int>(SA_ONSTACK | SA_NODEFER | SA_RESETHAND);
  for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV})
    sigaction(number, &action, nullptr);
}

}  // namespace cubinet::cli
