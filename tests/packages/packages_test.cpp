// The wheel and the tarball, used as their users would.

#include "harness/workspace.h"
#include "python/rig.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

fs::path package_ending(std::string_view ending) {
  for (const fs::path& file : list_folder(built_path("packages")))
    if (file.native().ends_with(ending)) return file;
  throw std::runtime_error(fmt::format("there is no {}; `./dev test-packages` makes it", ending));
}

class Packages : public Workspace {
 protected:
  void make_environment() const {
    must_run({PARTS_DIR "/python-tools/bin/python", "-m", "venv", "env"});
  }
  void install_wheel() const {
    make_environment();
    ASSERT_THAT(in_environment({"pip", "install", package_ending(".whl")}), ExitsWith(0));
  }
  // That takes a minute, so the tests share one environment.
  void install_wheel_and_torch() const {
    static const TemporaryDirectory shared;
    const bool is_new = fs::create_directory(shared / "env");
    fs::create_directories(path(""));
    fs::create_directory_symlink(shared / "env", path("env"));
    if (!is_new) return;
    must_run({PARTS_DIR "/python-tools/bin/python", "-m", "venv", shared / "env"});
    ASSERT_THAT(in_environment({"pip", "install", "--no-compile", "cubinet", "numpy", "torch"}),
                ExitsWith(0));
  }
  Outcome in_environment(const Arguments& command, Environment environment = {}) const {
    environment.insert(
        {{"PATH", path("env/bin").native() + ':' + *environment_variable("PATH")},
         {"PIP_NO_INDEX", "1"},
         {"PIP_FIND_LINKS", PARTS_DIR "/wheels " + built_path("packages").native()}});
    return run(command, environment);
  }
  void copy_example(const std::string& name) const {
    fs::create_directories(path(name));
    fs::copy(source_path("examples/" + name), path(name), fs::copy_options::recursive);
  }

  void expect_portable(const fs::path& file) const {
    SCOPED_TRACE(file);
    const std::string dynamic = must_run({"readelf", "--dynamic", "--version-info", file});
    EXPECT_THAT(dynamic, AllOf(HasSubstr("libc.so.6"), Not(HasSubstr("PATH)"))));
    for (const std::string_view line : lines(dynamic)) {
      if (contains(line, "(NEEDED)")) {
        EXPECT_THAT(std::string(line),
                    testing::ContainsRegex("\\[(lib(c|m|dl|rt|pthread)\\.so|ld-)"));
      }
      EXPECT_LE(number_at_start(text_after(line, "Name: GLIBC_2.")).value_or(0), 28) << line;
    }
  }

  // It plans, compiles through the launcher, links the runtime and checks.
  void expect_example_to_build(const Arguments& options = {}) const {
    copy_example("adopt");
    Arguments configure{"cmake", "-S", "adopt", "-B", "out", "-G", "Ninja"};
    append(configure, options);
    ASSERT_THAT(in_environment(configure), ExitsWith(0));
    EXPECT_THAT(in_environment({"cmake", "--build", "out"}), ExitsWith(0));
  }
};

TEST_F(Packages, TheWheelIsManylinuxWithBareProgramsAndAllThatCMakeNeeds) {
  const fs::path wheel = package_ending(".whl");
  EXPECT_THAT(wheel.filename().native(), HasSubstr("-py3-none-manylinux_2_28_"));
  const std::string verdict = must_run({PARTS_DIR "/python-tools/bin/auditwheel", "show", wheel});
  EXPECT_LE(number_at_start(text_after(verdict, "\"manylinux_2_")).value_or(99), 28) << verdict;
  install_wheel();
  for (const char* file :
       {"bin/cubinet", "bin/cubinet-launch", "share/cubinet/lib/libcubinet.so.1"})
    expect_portable(path("env") / file);
  EXPECT_TRUE(fs::exists(path("env/share/doc/cubinet/licenses/libarchive")));
  expect_example_to_build();
}

TEST_F(Packages, TheWheelsOwnLibrariesReadEveryKindOfArchive) {
  install_wheel();
  write("k.cu", "__global__ void k() {}\n");
  write("fleet.csv", "name, driver_version\n\"NVIDIA H100\", 580.65.06\n");
  must_run({nvcc(), "-fatbin", "-gencode=arch=compute_80,code=sm_80", "k.cu"});
  must_run({"zip", "größe.whl", "k.fatbin"});
  for (const std::string file : {"k.tar.xz", "k.tar.gz", "k.tar.bz2", "k.tar.zst"}) {
    must_run({"tar", "caf", file, "größe.whl"});
    const Outcome outcome =
        run({"env", "-i", "env/bin/cubinet", "check", file, "--fleet", "fleet.csv", "--json"});
    EXPECT_THAT(outcome, ExitsWith(1));
    EXPECT_EQ(outcome.out, cubinet({"check", file, "--fleet", "fleet.csv", "--json"}).out);
  }
}

TEST_F(Packages, NamingItInBuildRequirementsIsEnoughForFindPackage) {
  make_environment();
  copy_example("adopt");
  write("adopt/pyproject.toml", R"(
    [build-system]
    requires = ["scikit-build-core", "cubinet"]
    build-backend = "scikit_build_core.build"
    [project]
    name = "solver"
    version = "1"
    # So that only the entry point can lead to the package.
    [tool.scikit-build]
    search.site-packages = false
    cmake.define.CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH = false
    cmake.define.CMAKE_PROGRAM_PATH = "/usr/bin")");
  for (const char* way : {"compiled in stages", "direct hit"}) {
    const Outcome outcome =
        in_environment({"pip", "wheel", "-v", "./adopt"}, {{"CUBINET_LOG", "info"}});
    ASSERT_THAT(outcome, ExitsWith(0));
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(std::string("sum.cu: ") + way));
  }
}

TEST_F(Packages, TheCMakePackageSurvivesAnInstallIntoAFolder) {
  make_environment();
  ASSERT_THAT(in_environment({"pip", "install", "--target", "folder", "cubinet"}), ExitsWith(0));
  expect_example_to_build({"-Dcubinet_ROOT=" + path("folder/cubinet").native()});
}

TEST_F(Packages, ThePyTorchExampleHitsInItsSecondIsolatedBuild) {
  install_wheel();
  copy_example("torch");
  for (const char* summary : {"1 CUDA compile: 0 hits, 1 compiled", "1 CUDA compile: 1 hit;"}) {
    fs::remove_all(path("torch/build"));
    const Outcome outcome =
        in_environment({"cubinet", "run", "--fleet", "torch/fleet.toml", "--nvcc", nvcc("13.0"),
                        "--", "pip", "wheel", "--no-deps", "-w", "dist", "./torch"});
    ASSERT_THAT(outcome, ExitsWith(0));
    EXPECT_THAT(outcome.err, HasSubstr(summary));
  }
  EXPECT_THAT(cubinet({"check", "dist", "--fleet", "torch/fleet.toml", "--deny=jit"}),
              ExitsWith(0));
}

TEST_F(Packages, RealPyTorchPassesWhereItRunsAndADeadExtensionBesideItComesFirst) {
  install_wheel_and_torch();
  const auto check = [&](const std::string& driver) {
    const Outcome outcome =
        in_environment({"cubinet", "check", "env", "--gpu=A100@" + driver, "--gpu=L4@" + driver,
                        "--gpu=H100@580", "--gpu=B200@580", "--gpu=RTX 5090@580"});
    EXPECT_THAT(outcome.out, testing::Not(testing::ContainsRegex("of cubinet|cubinet [0-9]")));
    EXPECT_LE(lines(outcome.out).size(), 60) << outcome.out;
    for (const std::string_view line : lines(outcome.out)) EXPECT_LE(line.size(), 120) << line;
    return outcome;
  };
  EXPECT_THAT(check("580"), ExitsWith(0));

  must_run({nvcc("13.0"), "-shared", "-Xcompiler=-fPIC", "-gencode=arch=compute_90a,code=sm_90a",
            source_path("tests/data/verdicts/plain.cu"), "-o", "env/lib/dead.so"});
  const Outcome outcome = check("535");
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(text_after(outcome.out, "error["), HasSubstr("`dead.so` has no image"));
  EXPECT_THAT(outcome.out,
              HasSubstr("torch 2.11.0: `libtorch_cuda.so` cannot run on pools `A100` and"));

  // This release's linear algebra starts at sm_80.
  EXPECT_THAT(in_environment({"cubinet", "check", "env", "--gpu=T4@580"}).out,
              HasSubstr("`libtorch_cuda_linalg.so` has no image that runs on"));
}

TEST_F(Packages, AWheelOfKernelsBuildsWithoutPyTorchAndItsOperatorRunsOnRealTensors) {
  install_wheel_and_torch();
  copy_example("torch_bundle");
  ASSERT_THAT(in_environment({"pip", "wheel", "--no-deps", "-w", "dist", "./torch_bundle"},
                             {{"CUDACXX", nvcc("13.0")}}),
              ExitsWith(0));
  const std::string wheel = "dist/softcap-1.0-py3-none-any.whl";
  EXPECT_THAT(cubinet({"check", wheel, "--fleet", "torch_bundle/fleet.toml", "--deny=jit"}),
              ExitsWith(0));
  ASSERT_THAT(in_environment({"pip", "install", "--no-deps", "--target", "site", wheel}),
              ExitsWith(0));

  Environment machine = simulated_machine({path("site")});
  machine["LD_PRELOAD"] = built_path("tests/python/libcuda_runtime_for_torch.so");
  EXPECT_THAT(in_environment({"python", "-m", "unittest", "test_torch", "test_streams"}, machine),
              ExitsWith(0));
  Arguments kit = kit_checks_with_kernels();
  kit.insert(kit.begin(), "python");
  EXPECT_THAT(in_environment(kit, machine).out, HasSubstr("pass  pytorch\n"));
}

// The stand-in takes the CUDA runtime's place, and does the kernel's work.
TEST_F(Packages, TheTritonExampleBuildsFromTheWheelAndSums) {
  install_wheel();
  copy_example("triton");
  const fs::path stand_in = built_path("tests/gpu/prebuilt/libsimulated_sum_rows.so");
  ASSERT_THAT(in_environment({"cmake", "-S", "triton", "-B", "out", "-G", "Ninja",
                              "-DCUDAToolkit_NVCC_EXECUTABLE=" + nvcc().native(),
                              "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--no-as-needed " + stand_in.native()}),
              ExitsWith(0));
  ASSERT_THAT(in_environment({"cmake", "--build", "out"},
                             {{"PYTHONPATH", triton()}, {"TRITON_CACHE_DIR", path("cache")}}),
              ExitsWith(0));
  EXPECT_THAT(must_run({"out/sum_rows"},
                       {{"CUBINET_SIM_GPUS", "9.0"}, {"LD_LIBRARY_PATH", stand_in.parent_path()}}),
              HasSubstr("sm_90a of sum_rows.sm_90.cubin, and its sums equal"));
}

TEST_F(Packages, TheModuleFindsItsCommandWithNoEnvironmentActivated) {
  install_wheel();
  ASSERT_THAT(
      in_environment({"pip", "install", "--target", "folder", "--ignore-installed", "cubinet"}),
      ExitsWith(0));
  const std::string bundle = built_path("tests/python/python_ops.cubinet");
  const char* code = "import cubinet, sys; print(cubinet.predict(sys.argv[1], 'L4')[0].target)";
  EXPECT_EQ(must_run({"env/bin/python", "-c", code, bundle}), "sm_80\n");
  fs::remove(path("env/bin/cubinet"));
  EXPECT_EQ(must_run({"env/bin/python", "-c", code, bundle}, {{"PYTHONPATH", "folder"}}),
            "sm_80\n");
  EXPECT_TRUE(fs::exists(path("folder/cubinet/py.typed")));
  expect_portable(path("folder/cubinet/libcubinet_python.so"));
}

TEST_F(Packages, AGitUrlInstallsEvenWhereTheSystemCannotBuildIt) {
  make_environment();
  must_run({"sh", "-ec", R"(
    git init -q repository
    git -C "$0" ls-files -z -co --exclude-standard |
      tar -C "$0" --null --ignore-failed-read -T - -c | tar -C repository -x
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@example.com commit -qm source)",
            source_path(".")});
  ASSERT_THAT(in_environment({"pip", "install", "git+file://" + path("repository").native()},
                             {{"CXX", "false"},
                              {"CUBINET_TEST_PARTS", PARTS_DIR},
                              {"SKBUILD_CMAKE_DEFINE", "CMAKE_CXX_FLAGS_RELEASE=-O0"}}),
              ExitsWith(0));
  EXPECT_THAT(in_environment({"cubinet", "plan", "--gpu=A100"}).out, HasSubstr("sm_80"));
}

TEST_F(Packages, TheTarballIsAsPortable) {
  fs::create_directories(path("env"));
  must_run({"tar", "xf", package_ending(".tar.gz"), "--strip-components=1", "-C", "env"});
  for (const char* file : {"bin/cubinet", "bin/cubinet-launch", "lib/libcubinet.so.1"})
    expect_portable(path("env") / file);
  expect_example_to_build();
}

}  // namespace
}  // namespace cubinet::test
