#include "ptx.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <tuple>

#include "failure.h"

namespace cubinet::sim {
namespace {

/// Takes the next word from `text`, skipping comments.
std::string_view next_word(std::string_view& text) {
  constexpr std::string_view separators = " \t\r\n(),;/";
  const auto skip_to = [&](std::size_t end) { text.remove_prefix(std::min(end, text.size())); };
  while (!text.empty() && separators.find(text.front()) != std::string_view::npos) {
    if (text.starts_with("//"))
      skip_to(text.find('\n'));
    else if (text.starts_with("/*"))
      skip_to(text.find("*/"));
    else
      skip_to(1);
  }
  const std::string_view word = text.substr(0, text.find_first_of(separators));
  skip_to(word.size());
  return word;
}

class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "cubinet-sim-XXXXXX") {
    require(mkdtemp(path_.data()) != nullptr, CUDA_ERROR_OPERATING_SYSTEM);
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  std::string file(const char* name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

bool run(std::vector<std::string> command, const std::string& log) {
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Failure{CUDA_ERROR_JIT_COMPILER_NOT_FOUND, "cannot run " + command[0]};

  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

struct Assembled {
  std::string cubin;  // empty on failure
  std::string log;
};

const Assembled& assemble(const std::string& ptxas, const std::string& text, const Target& target) {
  static auto& cache = *new std::map<std::tuple<std::string, Target, std::string>, Assembled>;
  const std::tuple key{ptxas, target, text};
  if (const auto found = cache.find(key); found != cache.end()) return found->second;

  const ScratchFolder folder;
  const std::string input = folder.file("application.ptx");
  const std::string output = folder.file("application.cubin");
  const std::string log = folder.file("log");
  require((std::ofstream(input) << text).flush().good(), CUDA_ERROR_OPERATING_SYSTEM);
  const bool succeeded = run({ptxas, "-arch=" + target.name(), input, "-o", output}, log);
  return cache[key] = {succeeded ? read_file(output) : "", read_file(log)};
}

}  // namespace

Ptx read_ptx(std::string_view text) {
  Ptx ptx;
  while (!text.empty()) {
    const std::string_view word = next_word(text);
    if (word == ".entry") {
      ptx.kernels.emplace_back(next_word(text));
    } else if (word == ".version") {
      const std::string number(next_word(text));
      char* dot = nullptr;
      const long major = std::strtol(number.c_str(), &dot, 10);
      if (*dot == '.') ptx.version = static_cast<int>(major * 10 + std::strtol(dot + 1, {}, 10));
    } else if (word == ".target") {
      if (const std::string_view name = next_word(text); name.starts_with("sm_"))
        ptx.target = parse_target(name.substr(3), false);
    }
  }
  require(ptx.version != 0 && ptx.target.sm != 0, CUDA_ERROR_INVALID_IMAGE);
  return ptx;
}

Cubin compile_ptx(const std::string& ptxas, const std::string& text, int device_sm) {
  const Target source = read_ptx(text).target;
  // This ptxas may not know the played GPU. Nothing runs, so any target that takes the PTX will do.
  const Assembled* result = nullptr;
  for (const int sm : {device_sm, source.sm, 75}) {
    result = &assemble(ptxas, text, {true, sm, source.suffix});
    if (result->log.find("not defined for option 'gpu-name'") == std::string::npos) break;
  }
  if (result->cubin.empty()) throw Failure{CUDA_ERROR_INVALID_PTX, result->log};
  return read_cubin(result->cubin);
}

}  // namespace cubinet::sim
