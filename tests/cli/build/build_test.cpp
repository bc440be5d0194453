// What `cubinet build` makes, judged by plain nvcc and cuobjdump.

#include "cli/build/building.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

constexpr const char* a_bit_of_everything = R"(#include <cassert>
#include <cstdio>
__device__ int total;
__constant__ float weights[4];
namespace {
__device__ int calls;
__global__ void hidden(int* p) { assert(p); *p = ++calls; }
}
template <class T> __global__ void scale(T* p, T k) { p[threadIdx.x] *= k * weights[1] / *p; total++; }
int main() { hidden<<<1, 1>>>(nullptr); scale<float><<<1, 1>>>(nullptr, 2); std::puts(__FILE__); }
)";

class Build : public Building {
 protected:
  // The encoded instructions of each kernel, without the names, which may hold a module id.
  std::vector<std::string> machine_code(const fs::path& fatbin) const {
    std::vector<std::string> kernels;
    const std::string listing = must_run({oracle("cuobjdump"), "-sass", fatbin});
    for (const std::string_view line : lines(listing)) {
      if (contains(line, "Function :")) kernels.emplace_back();
      if (const size_t at = line.find("/* 0x"); at != std::string_view::npos)
        kernels.back() += line.substr(at);
    }
    std::ranges::sort(kernels);
    return kernels;
  }

  void expect_nvccs_machine_code(const std::string& target, const Arguments& flags) const {
    ASSERT_THAT(build(Arguments{"k.cu", "--arch", target + "-real", "--nvcc", compiler, "-o",
                                "ops.cubinet", "--"} +
                      flags),
                ExitsWith(0));
    must_run(Arguments{compiler, "-cubin", "-arch=sm_" + target, "k.cu"} + flags);
    const formats::BundleFile bundle(path("ops.cubinet"));
    const Image& image = bundle.view().manifest().modules[0].variants[0].images[0];
    const std::vector<std::string> ours = machine_code(write("ours.fatbin", bundle.fatbin(image)));
    EXPECT_THAT(ours, Not(testing::IsEmpty()));
    EXPECT_TRUE(ours == machine_code("k.cubin"));
  }

  static std::vector<std::string> targets_of(const Variant& variant) {
    std::vector<std::string> targets(variant.images.size());
    std::ranges::transform(variant.images, targets.begin(),
                           [](const Image& image) { return to_string(image.traits.target); });
    return targets;
  }

  void one_module(const std::string& source = kernel_storing("1")) const {
    configure("[[module]]\nsource = \"k.cu\"\n");
    write("k.cu", source);
  }
};

class BuildWith : public Build, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Toolkit, BuildWith, testing::Values("12.9", "13.0", "13.5"));

TEST_P(BuildWith, GivesNvccsMachineCodeForTheSameFlags) {
  compiler = nvcc(GetParam());
  write("k.cu", a_bit_of_everything);
  expect_nvccs_machine_code("80", {"-lineinfo"});
  expect_nvccs_machine_code("100", {"--use_fast_math", "-DNDEBUG", "-maxrregcount=32"});

  const Image image = manifest().modules[0].variants[0].images[0];
  EXPECT_THAT(image.kernels,
              Contains(AllOf(Field(&Kernel::name, "scale<float>"),
                             Field(&Kernel::parameters, ElementsAre(Parameter{0, 8, "float*"},
                                                                    Parameter{8, 4, "float"})))));
  EXPECT_THAT(image.variables, Contains(Variable{"weights", "weights", 16}));
}

TEST_F(Build, CompilesCubAndFindsItAgainWithoutCompiling) {
  write("k.cu",
        "#include <cub/warp/warp_reduce.cuh>\n__global__ void sum(int* p) {\n"
        "  __shared__ cub::WarpReduce<int>::TempStorage s;\n  *p = "
        "cub::WarpReduce<int>(s).Sum(p[threadIdx.x]);\n}\n");
  expect_nvccs_machine_code("80", {});
  EXPECT_THAT(build({"k.cu", "--arch", "80-real", "--nvcc", compiler, "-o", "ops.cubinet"}).out,
              HasSubstr("1 unchanged"));
}

TEST_F(Build, GivesTheSameBytesFromAnyDirectoryAtAnyTimeAndFromAColdCache) {
  std::vector<std::string> bundles;
  for (const fs::path checkout : {"one", "a longer/name"}) {
    write(checkout / "src/k.cu", "#include <all.h>\n");
    write(checkout / "inc/all.h", a_bit_of_everything);
    write(checkout / "cubinet.toml",
          "[bundle]\nname = \"ops\"\narchitectures = \"80\"\nflags = [\"-lineinfo\", \"-I" +
              path(checkout / "inc").string() + "\"]\n[[module]]\nsource = \"src/k.cu\"\n");
    fs::last_write_time(path(checkout / "inc/all.h"),
                        fs::file_time_type::clock::now() - std::chrono::hours(bundles.size()));
    for (const bool cold : {false, true}) {
      if (cold && bundles.size() > 1) fs::remove_all(cache_path());
      folder = cold ? checkout / "src" : "";
      ASSERT_THAT(build({cold ? fs::path("../cubinet.toml") : checkout / "cubinet.toml"}),
                  ExitsWith(0));
      bundles.push_back(read(folder / "ops.cubinet"));
      EXPECT_TRUE(bundles.back() == bundles.front()) << checkout << cold;
    }
  }
}

TEST_F(Build, CompilesEachVariantForThePoolsThatMeetItsRequirementWithItsLaunchNeeds) {
  configure(R"([[module]]
name = "gemm"
source = "any.cu"
block = [16, 16]
[[module]]
name = "gemm"
source = "hopper.cu"
requires = "sm_90a"
block = 384
shared_memory = "200 KiB"
[module.kernels.small]
shared_memory = 0
)");
  write("any.cu", kernel_storing("1") + kernel_storing("1", "small"));
  write("hopper.cu",
        "#if defined __CUDA_ARCH__ && !defined __CUDA_ARCH_FEAT_SM90_ALL\n#error\n#endif\n" +
            read("any.cu"));
  ASSERT_THAT(build({"cubinet.toml", "--ptx", "fallback"}), ExitsWith(0));
  const Module gemm = manifest().modules.at(0);
  ASSERT_EQ(gemm.variants.size(), 2);
  EXPECT_THAT(targets_of(gemm.variants[0]),
              ElementsAre("sm_80", "sm_90", "compute_80", "compute_90"));
  EXPECT_THAT(targets_of(gemm.variants[1]), ElementsAre("sm_90a"));
  EXPECT_EQ(gemm.variants[0].images[3].find_kernel("k")->launch.block, (Extent{16, 16, 1}));
  const Image& hopper = gemm.variants[1].images[0];
  EXPECT_EQ(hopper.find_kernel("k")->launch.shared_memory, 200 * 1024);
  EXPECT_EQ(hopper.find_kernel("small")->launch, (LaunchNeeds{.block = {384, 1, 1}}));
}

TEST_F(Build, KnowsEachTargetsIncludesAndListsThemForMake) {
  one_module(
      "#if __CUDA_ARCH__ == 900\n#include \"hopper $#.h\"\n#else\n#define VALUE 0\n#endif\n" +
      kernel_storing("VALUE"));
  write("hopper $#.h", "#define VALUE 1\n");
  write("Makefile", "ops.cubinet:\n\t@" +
                        shell_quote(command({"cubinet.toml", "--depfile", "ops.d"})) +
                        "\n-include ops.d\n");
  must_run({"make"});
  const Variant before = manifest().modules[0].variants[0];
  EXPECT_THAT(run({"make", "-q"}), ExitsWith(0));
  for (const char* input : {"k.cu", "cubinet.toml", "fleet.toml", "hopper $#.h"})
    EXPECT_THAT(run({"make", "-q", "-W", path(input)}), ExitsWith(1)) << input;

  write("hopper $#.h", "#define VALUE 2\n");
  must_run({"make", "-B"});
  const Variant after = manifest().modules[0].variants[0];
  EXPECT_EQ(after.images[0].checksum, before.images[0].checksum);
  EXPECT_NE(after.images[1].checksum, before.images[1].checksum);
  EXPECT_EQ(count("stage run: ptxas"), 3);
}

TEST_F(Build, RunsAllModulesInOnePool) {
  configure("[[module]]\nsource = \"a.cu\"\n[[module]]\nsource = \"b.cu\"\n");
  for (const char* source : {"a.cu", "b.cu"}) write(source, kernel_storing("1"));
  // Each of the four preprocessor runs fails unless it meets the others.
  const fs::path host = write_host_compiler(
      "echo + >>log\ntimeout 60 sh -c 'until [ $(grep -c + log) = 4 ]; do sleep 0.05; done' || "
      "exit");
  EXPECT_THAT(build({"cubinet.toml", "-j4", "--ccbin", host}), ExitsWith(0));
}

TEST_F(Build, ShowsProgressOnlyOnATerminal) {
  one_module();
  environment["TERM"] = "xterm";
  const Outcome terminal =
      run_here({"script", "-qec", shell_quote(command({"cubinet.toml"})), "/dev/null"});
  EXPECT_THAT(terminal, ExitsWith(0));
  EXPECT_THAT(terminal.out, AllOf(ContainsRegex("%\\] k.cu: cicc compute_80"),
                                  HasSubstr("[100%] k.cu: done\r\033[K")));
  const Outcome piped = build();
  EXPECT_THAT(piped.out + piped.err, Not(ContainsRegex("[\r\033]")));
}

TEST_F(Build, ShowsAWarningOnceAndAgainFromTheCache) {
  one_module(kernel_storing("1; int unused"));
  const std::string cold = build({"cubinet.toml", "-q"}).err;
  EXPECT_THAT(cold, HasSubstr("never referenced"));
  EXPECT_EQ(cold.find("never referenced"), cold.rfind("never referenced"));
  EXPECT_EQ(build({"cubinet.toml", "-q"}).err, cold);
}

TEST_F(Build, UsesPlainNvccForAFlagThatItDoesNotKnowAndSaysSo) {
  expects_plain_nvcc = true;
  one_module();
  environment["NVCC_APPEND_FLAGS"] = "-Xcompiler=-B.";
  const Outcome outcome = build({"cubinet.toml", "--depfile", "ops.d"});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err,
              HasSubstr("`k.cu` was compiled by plain nvcc: host compiler option -B."));
  EXPECT_THAT(targets_of(manifest().modules[0].variants[0]), ElementsAre("sm_80", "sm_90"));
  EXPECT_THAT(read("ops.d"), HasSubstr(path("k.cu").string()));
}

TEST_F(Build, AppliesAndRecordsNvccAppendFlags) {
  one_module(kernel_storing("1", "NAME"));
  for (const std::string name : {"first", "second"}) {
    environment["NVCC_APPEND_FLAGS"] = "-DNAME=" + name;
    ASSERT_THAT(build(), ExitsWith(0));
    const Variant variant = manifest().modules[0].variants[0];
    EXPECT_EQ(variant.images[0].kernels.at(0).name, name);
    EXPECT_THAT(variant.flags, Contains("-DNAME=" + name));
  }
}

TEST_F(Build, KeepsAwkwardNamesAsText) {
  for (const std::string name :
       {"a b", "it's", "$HOME", "`touch ran`", "$(touch ran)", "a,b", "größe 核", "a;b&c#*"}) {
    SCOPED_TRACE(name);
    folder = name + " \"quoted\"";
    write(folder / (name + ".cu"), "#include <value.h>\n" + kernel_storing("VALUE"));
    const std::string headers = replace_all(name, ",", "");  // nvcc's -I takes a list
    write(folder / headers / "value.h", "#define VALUE 1\n");
    ASSERT_THAT(build({name + ".cu", "--arch", "80", "-o", "ops.cubinet", "--", no_runtime,
                       "-I" + headers}),
                ExitsWith(0));
    EXPECT_EQ(manifest().modules[0].variants[0].source, name + ".cu");
    EXPECT_FALSE(fs::exists(path(folder / "ran")));
  }
}

TEST_F(Build, DescribesItsResultInJsonAndItsTimeInATrace) {
  one_module();
  const Outcome outcome = build({"cubinet.toml", "--json", "--trace", "trace.json"});
  EXPECT_THAT(outcome.out, AllOf(testing::StartsWith("{\n  \"schema\": 1,"),
                                 HasSubstr(R"("path": "ops.cubinet")"), HasSubstr(R"("sm_90")"),
                                 HasSubstr(R"("unchanged": 0)"), testing::EndsWith("}\n")));
  EXPECT_THAT(cubinet({"trace", "trace.json"}).out, AllOf(HasSubstr("k.cu"), HasSubstr("sm_90")));
  EXPECT_THAT(build({"cubinet.toml", "--trace", "trace.json"}).out, HasSubstr("No stage ran"));
}

}  // namespace
}  // namespace cubinet::test
