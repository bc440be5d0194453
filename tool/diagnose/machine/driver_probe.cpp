#include "diagnose/machine/driver_probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "diagnose/codes.h"
#include "loader/machine.h"
#include "util/append.h"
#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

using Clock = std::chrono::steady_clock;

// The child sends each fact as soon as it has it, as `kind<TAB>...<NUL>`.
constexpr std::string_view record_end("\0", 1);

void ask_driver(int pipe) {
  const auto send = [&](const std::string& record) { write_all(pipe, record + '\0'); };
  try {
    // The loader keeps nothing of a driver that it refuses, and these two are wanted most then.
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (const link_map* map = nullptr;
        library && dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
      send(fmt::format("library\t{}", map->l_name));
      const auto ask = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDriverGetVersion"));
      if (int cuda = 0; ask && ask(&cuda) == 0) send(fmt::format("cuda\t{}", cuda));
    }
    const loader::Machine machine;
    for (const loader::LocalGpu& gpu : machine.gpus())
      send(fmt::format("gpu\t{}\t{}", gpu.device.sm, gpu.name));
  } catch (const loader::Failure& failure) {
    send(fmt::format("failure\t{}\t{}", static_cast<int>(failure.status), failure.message));
  }
  send("done");
}

// It lets go of our streams, so that it holds nobody's pipe open if it cannot be killed.
[[noreturn]] void be_the_child(int pipe) noexcept {
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  const int nowhere = open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere, stream);
  ask_driver(pipe);
  _exit(0);
}

// Returns false if time ran out, or an interrupt came, before the pipe closed.
bool receive(int pipe, Clock::time_point deadline, std::string& records) {
  std::array<pollfd, 2> polled{{{pipe, POLLIN}, {interrupt_descriptor(), POLLIN}}};
  std::array<char, 4096> buffer;
  while (Clock::now() < deadline && polled[1].revents == 0) {
    if (poll(polled.data(), polled.size(), 100) <= 0 || polled[0].revents == 0) continue;
    const ssize_t count = read(pipe, buffer.data(), buffer.size());
    if (count == 0) return true;
    if (count > 0) records.append(buffer.data(), count);
  }
  return false;
}

// A process that is stuck in the kernel module outlives SIGKILL, and is left behind.
std::optional<int> reap(pid_t child) {
  int status = 0;
  for (int tries = 0; tries < 200; ++tries) {
    if (waitpid(child, &status, WNOHANG) != 0) return status;
    usleep(5000);
  }
  return std::nullopt;
}

Code code_of(int status) {
  switch (status) {
    case CUBINET_ERROR_NO_DRIVER:
      return code::no_driver;
    case CUBINET_ERROR_STUB_DRIVER:
      return code::stub_driver;
    case CUBINET_ERROR_NO_DEVICE:
      return code::no_device;
    case CUBINET_ERROR_DRIVER_MISMATCH:
      return code::driver_mismatch;
    case CUBINET_ERROR_DRIVER_TOO_OLD:
      return code::old_driver;
    default:
      return code::broken_driver;
  }
}

Diagnostic read_failure(int status, std::string_view message) {
  Diagnostic diagnostic{.code = code_of(status)};
  for (const std::string_view line : lines(message)) {
    if (line.starts_with("  note: "))
      diagnostic.notes.emplace_back(text_after(line, ": "));
    else if (line.starts_with("  help: "))
      diagnostic.helps.emplace_back(text_after(line, ": "));
    else
      diagnostic.problem += line;
  }
  return diagnostic;
}

// Returns whether the child got to its end.
bool read_records(std::string_view records, DriverProbe& probe) {
  for (const std::string_view record : split(records, record_end)) {
    const std::string_view rest = record.substr(record.find('\t') + 1);
    const std::string_view text = rest.substr(rest.find('\t') + 1);
    const int number = number_at_start(rest).value_or(0);
    if (record.starts_with("library"))
      probe.library = rest;
    else if (record.starts_with("cuda"))
      probe.cuda = Driver::from_api_version(number).cuda;
    else if (record.starts_with("gpu"))
      probe.gpus.push_back(
          {std::string(text),
           {number, Driver::from_cuda(probe.cuda), loader::variable_disabling_jit() == nullptr}});
    else if (record.starts_with("failure"))
      probe.problem = read_failure(number, text);
    else
      return true;
  }
  return false;
}

[[noreturn]] void cannot_fork() {
  throw_error(
      code::cannot_run,
      "cannot start a process to try the driver in: " + std::generic_category().message(errno),
      "raise the limits on processes and open files");
}

}  // namespace

DriverProbe probe_driver(std::chrono::seconds timeout) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) cannot_fork();
  const Descriptor reader(ends[0]);
  Descriptor writer(ends[1]);
  const pid_t child = fork();
  if (child < 0) cannot_fork();
  if (child == 0) be_the_child(writer.get());
  writer = Descriptor();

  std::string records;
  const bool ended = receive(reader.get(), Clock::now() + timeout, records);
  if (!ended) kill(child, SIGKILL);
  const int status = reap(child).value_or(0);
  throw_if_interrupted();

  DriverProbe probe;
  if (read_records(records, probe)) return probe;
  std::string failure = fmt::format("ended the process with status {}", WEXITSTATUS(status));
  if (WIFSIGNALED(status)) failure = fmt::format("crashed ({})", strsignal(WTERMSIG(status)));
  if (!ended) failure = "did not answer within " + count_of(timeout.count(), "second");
  probe.gpus.clear();
  probe.problem = {
      .code = code::broken_driver,
      .problem =
          fmt::format("the driver `{}` {}",
                      probe.library.empty() ? "libcuda.so.1" : probe.library.string(), failure),
      .helps = {"look for `NVRM` and `Xid` in `dmesg`, then reboot or reinstall the driver"}};
  if (!ended)
    probe.problem->helps.emplace_back(
        "many GPUs without nvidia-persistenced can be this slow to start; try `--timeout 120`");
  return probe;
}

}  // namespace cubinet::diagnose
