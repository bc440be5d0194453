#include "harness/workspace.h"

#include <stdexcept>

namespace cubinet::test {
namespace {

fs::path existing(const fs::path& path) {
  if (!fs::exists(path))
    throw std::runtime_error(path.string() + " is missing; `./dev test` sets it up");
  return path;
}

fs::path part(const fs::path& relative) { return existing(PARTS_DIR / relative); }

}  // namespace

fs::path source_path(const fs::path& relative) { return existing(SOURCE_DIR / relative); }
fs::path built_path(const fs::path& relative) { return existing(BINARY_DIR / relative); }
fs::path nvcc() { return existing(DEFAULT_NVCC); }

fs::path nvcc(std::string_view version) {
  if (version == newest_toolkit) return newest_oracle("nvcc");
  return version == DEFAULT_TOOLKIT ? nvcc() : part("cuda-" + std::string(version) + "/bin/nvcc");
}

fs::path oracle(std::string_view name) { return part(fs::path("oracles/bin") / name); }
fs::path pip_target() { return part("cuda-" + std::string(newest_toolkit)); }

fs::path newest_oracle(std::string_view name) {
  return existing(pip_target() / "nvidia/cu13/bin" / name);
}

fs::path real_libcuda() { return part("driver/cuda-compat/libcuda.so.1"); }
fs::path sccache() { return part("peers/bin/sccache"); }
fs::path redis_server() { return part("redis/bin/redis-server"); }
fs::path cmake_4() { return part("cmake-4/bin/cmake"); }
fs::path triton() { return part("triton"); }

fs::path Workspace::write(const fs::path& name, std::string_view bytes) const {
  write_file(path(name), bytes, AtomicFile::Durability::quick);
  return path(name);
}

Invocation Workspace::invocation(Arguments arguments, Environment environment) const {
  fs::create_directories(path(""));
  environment.emplace("CUBINET_CACHE_DIR", cache_path());
  environment.emplace("CUDACXX", nvcc());
  // cuobjdump runs nvdisasm.
  environment.emplace("NVDISASM_PATH", PARTS_DIR "/oracles/bin");
  return {std::move(arguments), std::move(environment), path("")};
}

Outcome Workspace::run(Arguments arguments, Environment environment) const {
  return cubinet::run(invocation(std::move(arguments), std::move(environment)));
}

Outcome Workspace::cubinet(Arguments arguments, Environment environment) const {
  arguments.insert(arguments.begin(), built_path("bin/cubinet"));
  return run(std::move(arguments), std::move(environment));
}

std::string Workspace::must_run(Arguments arguments, Environment environment) const {
  const std::string command = shell_quote(arguments);
  Outcome outcome = run(std::move(arguments), std::move(environment));
  if (!outcome.ok()) throw std::runtime_error(command + ": " + testing::PrintToString(outcome));
  return std::move(outcome.out);
}

}  // namespace cubinet::test

void cubinet::PrintTo(const Outcome& outcome, std::ostream* stream) {
  *stream << "exit " << outcome.status << "\n--- stdout\n"
          << outcome.out << "--- stderr\n"
          << outcome.err;
}
