#include "diagnose/diagnostics.h"

namespace cubinet::test {
namespace {

class Doctor : public Workspace {
 protected:
  Outcome simulated(Arguments arguments, const std::string& gpus, Environment more = {}) const {
    more.insert({{"LD_LIBRARY_PATH", built_path("tests/simulator/driver")},
                 {"CUBINET_SIM_GPUS", gpus},
                 {"CUBINET_SIM_CUDA", "13020"}});
    arguments.insert(arguments.begin(), "doctor");
    return cubinet(std::move(arguments), std::move(more));
  }
};

TEST_F(Doctor, ReportsToolkitsGpusAndVariables) {
  expect_says(simulated({"--json", "--nvcc", nvcc("12.4")}, "12.0=NVIDIA GeForce RTX 5090",
                        {{"TORCH_CUDA_ARCH_LIST", "8.0"}, {"CUDA_HOME", "/nowhere"}}),
              0,
              {R"("version": "12.4)", R"("gcc": 13)", R"("clang": 17)", R"("cuda": "13.2")",
               R"("sm": 120)", "CB0302", "TORCH_CUDA_ARCH_LIST is `8.0`", "CUDA_HOME is"});
}

TEST_F(Doctor, FindsToolkitsWhereverPipPutsThem) {
  for (const char* prefix : {"venv", "home/.local"}) {
    fs::create_directories(path(prefix) / "lib/python3.12");
    fs::create_symlink(pip_target(), path(prefix) / "lib/python3.12/site-packages");
  }
  // A Python that alone knows where its packages are.
  fs::permissions(
      write("shims/python3", "#!/bin/sh\necho\necho " + shell_quote(pip_target().string())),
      fs::perms::owner_all);
  const Environment without{{"PATH", "/usr/bin:/bin"}, {"HOME", path("")},
                            {"PYTHONPATH", ""},        {"VIRTUAL_ENV", ""},
                            {"PYTHONUSERBASE", ""},    {"CUDACXX", nvcc("12.4")}};
  EXPECT_THAT(simulated({}, "", without).out, testing::Not(testing::HasSubstr("nvidia/cu13")));
  for (const auto& [name, value] :
       Environment{{"PYTHONPATH", "/none:" + pip_target().string()},
                   {"VIRTUAL_ENV", path("venv")},
                   {"HOME", path("home")},
                   {"PYTHONUSERBASE", path("home/.local")},
                   {"PATH", path("shims").string() + ":/usr/bin:/bin"}}) {
    SCOPED_TRACE(name);
    Environment environment = without;
    environment[name] = value;
    const Outcome outcome = simulated({}, "", environment);
    expect_says(outcome, 0, {"13.5.", "nvidia/cu13/bin/nvcc"});
    EXPECT_THAT(outcome.out + outcome.err, testing::Not(testing::HasSubstr("CB0322")));
  }
}

TEST_F(Doctor, NoticesWheelsOfDifferentReleases) {
  for (const char* name : {"nvcc.profile", "ptxas"})
    write(fs::path("site/nvidia/cu13/bin") / name, "");
  fs::permissions(write("site/nvidia/cu13/bin/nvcc",
                        "#!/bin/sh\nexec " + shell_quote(nvcc("13.5").string()) + " \"$@\""),
                  fs::perms::owner_all);
  write("site/nvidia_cuda_nvcc-13.5.37.dist-info/RECORD", "");
  write("site/nvidia_nvvm-13.6.10.dist-info/RECORD", "");
  expect_says(simulated({"--nvcc", "site"}, ""), 1, {"CB0322", "'nvidia-nvvm==13.5.*'"});
}

TEST_F(Doctor, WritesAFleetThatPlanReads) {
  expect_says(simulated({"--write-fleet", "fleet.toml"}, "9.0=NVIDIA H100,9.0=NVIDIA H100,8.6=\"x",
                        {{"CUBINET_SIM_CUDA", "12040"}}),
              0, {});
  EXPECT_EQ(read("fleet.toml"),
            "[pools.h100]\ndriver = \"550\"\ngpu = \"H100\"\n\n"
            "[pools.x]\ndriver = \"550\"\ngpu = \"sm_86\"\n");
  expect_says(cubinet({"plan", "--fleet", "fleet.toml", "--nvcc", nvcc("12.4")}), 0, {"sm_86"});
  expect_says(simulated({"--write-fleet", "none.toml"}, ""), 1, {"no fleet was written"});
  EXPECT_FALSE(fs::exists(path("none.toml")));
}

TEST_F(Doctor, SaysWhetherABinaryRunsHere) {
  write("k.cu", "__global__ void k(int* p) { *p = 1; }");
  must_run({nvcc(), "-fatbin", "-arch=sm_80", "k.cu", "-o", "k.fatbin"});
  expect_says(simulated({"k.fatbin"}, "8.6,9.0"), 0, {"native on sm_86, jit on sm_90"});
  const Arguments ask{"k.fatbin", "--json"};
  expect_says(simulated(ask, "7.5,8.6"), 1, {R"("runs": "no")", "CB0201"});
  expect_says(simulated(ask, "9.0", {{"CUDA_DISABLE_PTX_JIT", "1"}}), 1, {R"("runs": "no")"});
  expect_says(simulated(ask, "8.0", {{"CUDA_FORCE_PTX_JIT", "1"}}), 1, {R"("runs": "unknown")"});
}

TEST_F(Doctor, RecognisesTheRealCompatibilityDriver) {
  expect_says(cubinet({"doctor"}, {{"LD_LIBRARY_PATH", real_libcuda().parent_path()},
                                   {"CUDA_VISIBLE_DEVICES", ""}}),
              0, {"for CUDA 13.2", "595.45.04", "CB0819"});
}

TEST_F(Doctor, RecognisesTheStubWhereverItIs) {
  const fs::path root = fs::canonical(nvcc()).parent_path().parent_path();
  for (const fs::path& stubs : {root / "lib64/stubs", root / "lib/stubs"})
    if (const auto stub = try_read_file(stubs / "libcuda.so")) write("odd/libcuda.so.1", *stub);
  expect_says(cubinet({"doctor", "--json"}, {{"LD_LIBRARY_PATH", path("odd")}}), 1,
              {"CB0811", R"("kind": "stub")"});
}

TEST_F(Doctor, SaysWhereItLookedWhenNoDriverLoads) {
  // This hides a driver that the test machine may have.
  write("lib/libcuda.so.1", "");
  const Outcome outcome = cubinet({"doctor"}, {{"LD_LIBRARY_PATH", path("lib")}});
  expect_says(outcome, 1, {"CB0810", "Looked in: " + path("lib").string() + ", /etc/ld.so.cache"});
  expect_says(cubinet({"explain", outcome.err}), 0, {"CB0810"});
}

TEST_F(Doctor, OutlivesABrokenDriver) {
  const fs::path folder = built_path("tests/diagnose/broken");
  for (const auto& [fault, words] :
       {std::pair("crash", "crashed"), {"exit", "ended the process"}, {"hang", "did not answer"}}) {
    const Outcome outcome =
        cubinet({"doctor", "--json", "--timeout", std::string_view(fault) == "hang" ? "1" : "60"},
                {{"LD_LIBRARY_PATH", folder}, {"FAULT", fault}});
    expect_says(outcome, 1, {"CB0815", words});
    EXPECT_THAT(outcome.out, testing::StartsWith("{"));
  }
  expect_says(simulated({}, "8.0", {{"CUBINET_SIM_INIT_ERROR", "803"}}), 1, {"CB0813"});
}

}  // namespace
}  // namespace cubinet::test
