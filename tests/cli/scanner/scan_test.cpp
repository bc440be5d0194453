#include <algorithm>

#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class Scan : public Workspace {
 protected:
  Outcome build(Arguments arguments, const fs::path& tool = built_path("bin/cubinet")) const {
    arguments.insert(arguments.begin(), {tool, "build", "--nvcc", toolkit, "-q"});
    return run(arguments);
  }

  Outcome build_header(const std::string& folder, const std::string& architectures) const {
    Invocation inside =
        invocation({built_path("bin/cubinet"), "build", "k.cu", "--nvcc", toolkit, "-q", "--arch",
                    architectures, "-o", "ops.cubinet", "--header", "ops.cubinet.hpp"});
    inside.directory = path(folder);
    return ::cubinet::run(inside);
  }

  // As `cubinet cache` counts them, since the last time that this was asked.
  int scanner_runs() {
    const std::string counts = cubinet({"cache", "--json"}).out;
    const size_t start = counts.find("\"runs\": ", counts.find("\"scanner\"")) + 8;
    const int total = std::stoi(counts.substr(start));
    return total - std::exchange(runs_seen_, total);
  }

  Outcome compile(Arguments arguments) const {
    arguments.insert(arguments.begin(),
                     {HOST_COMPILER, "-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow",
                      "-Werror", "-I.", "-I" + source_path("runtime/include").string()});
    return run(arguments);
  }

  // Each line that is marked `refused` must be named by an error, and no other.
  std::string expect_refusals(const std::string& file, const std::string& cuda_include) const {
    const std::string errors = replace_all(
        compile({"-fsyntax-only", "-isystem", cuda_include, file}).err, "from " + file, "");
    const std::string mistakes = read(file);
    size_t number = 0;
    for (const std::string_view line : lines(mistakes))
      EXPECT_EQ(contains(errors, file + ':' + std::to_string(++number) + ':'),
                line.ends_with("// refused"))
          << line << '\n'
          << errors;
    return errors;
  }

  static Environment simulated(const std::string& gpus) {
    return {{"LD_LIBRARY_PATH", fs::path(SIMULATOR).parent_path()}, {"CUBINET_SIM_GPUS", gpus}};
  }

  fs::path toolkit = nvcc();

 private:
  int runs_seen_ = 0;
};

// `CB0453 k.cu:3` for each diagnostic; the place is left out if it has none.
Arguments findings_in(const Outcome& outcome) {
  Arguments found;
  for (const std::string_view line : lines(outcome.err)) {
    if (line.starts_with("warning[") || line.starts_with("error["))
      found.emplace_back(line.substr(line.find('[') + 1, 6));
    else if (line.starts_with("  --> "))
      found.back() += ' ' + fs::path(line.substr(6)).filename().string();
  }
  // These lists have no PTX, to be quick.
  std::erase_if(found, [](const std::string& each) { return each.starts_with("CB0309"); });
  std::ranges::sort(found);
  return found;
}

TEST_F(Scan, TheHeaderPassesWhatKernelsExpectAndRefusesTheRest) {
  for (const char* file : {"kernels.cu", "shared.h", "caller.cpp", "mistakes.cpp"})
    write(file, read_file(source_path("tests/cli/scanner/data") / file));
  const Outcome built = build({"kernels.cu", "--arch", "80-real", "-o", "ops.cubinet", "--header",
                               "ops.cubinet.hpp", "--", "-w"});
  ASSERT_THAT(built, ExitsWith(0));
  ASSERT_THAT(findings_in(built), testing::IsEmpty());
  EXPECT_THAT(read("ops.cubinet.hpp"),
              EndsWith("pop\n// Left out: `nameless<Range>` of module `kernels`: a template "
                       "argument has no name on the host.\n"));

  ASSERT_THAT(
      compile({"caller.cpp", R"(-DOPS_CUBINET_OPEN=cubinet::Bundle::from_file("ops.cubinet"))",
               PRINTER, RUNTIME, SIMULATOR, "-ldl", "-pthread", "-o", "caller"}),
      ExitsWith(0));
  const std::string launches = must_run({path("caller")}, simulated("8.0"));
  for (const char* launch : {
           "_Z4gemmPKfS0_Pfi 2x3/64 00110000000000000411000000000000081100000000000007000000\n",
           "plain 1x1/1 6100000000000000feffffffffffffff03000000\n",
           "internalv 1x1/1 \n",
           "hiddenEb 1x1/1 01\n",
           "_ZN3ops6insideEi 1x1/1 05000000\n",
           "_ZN2nn2v25scaleEf 1x1/1 0000803f\n",
           "_ZN2nn2v25scaleEd 1x1/1 000000000000f03f\n",
           "_Z4fillIfLi2EEvPT_S0_ 1x1/1 001100000000000000000040\n",
           "_Z4fillIsLi4EEvPT_S0_ 1x1/1 00220000000000000900\n",
           "_Z5applyI4Relu",
           " 1x1/1 6200000003000000040000000500060001\n",
           " 1x1/1 0100000000000000000000000000004001000000000000000000000000000000\n",
           " 1x1/1 00000000000000000100000002000000003c00000000c03f00000000007a0000\n",
           " 1x1/1 00000000000000000040000004030201\n",
       })
    EXPECT_THAT(launches, HasSubstr(launch));

  EXPECT_THAT(expect_refusals("mistakes.cpp", CUDA_INCLUDE),
              HasSubstr("on the device, geo::Shape::rows is int at offset 0"));
}

// ptxas aligns a map's address in the constant bank, where the parameters start at 0x210 on sm_90
// and at 0x380 on sm_100. So even a first parameter may have an offset, and an unaligned one.
class ScanTensorMaps : public Scan {
 protected:
  void expect_maps_to_pass(std::string_view version, int sm, size_t alignment, size_t offset) {
    for (const char* file : {"maps.cu", "maps.h", "maps_caller.cpp", "maps_mistakes.cpp"})
      write(file, read_file(source_path("tests/cli/scanner/data") / file));
    toolkit = nvcc(version);
    const Outcome built = build({"maps.cu", "--arch", fmt::format("80-real {}-real", sm), "-o",
                                 "ops.cubinet", "--header", "ops.cubinet.hpp"});
    ASSERT_THAT(built, ExitsWith(0));
    ASSERT_THAT(findings_in(built), testing::IsEmpty());

    const std::string ours = launches_of({}, sm);
    const std::string map = ours.substr(0, 256);
    const auto padded = [](const std::string& hex, size_t bytes) {
      return hex + std::string(2 * bytes - hex.size(), '0');
    };
    const std::string after_a_char = padded("01", offset == 0 ? alignment : offset);
    const std::string in_a_struct = after_a_char + padded("02", alignment);
    const std::string expected = fmt::format(
        "{0}\nfirst 1x1/1 {1}{0}01\nsecond 1x1/1 {2}{0}\ncopied 1x1/1 {3}{0}{0}\n"
        "pointed 1x1/1 00220000000000000033000000000000\n_Z6either14CUtensorMap_st 1x1/1 {1}{0}\n",
        map, padded("", offset), after_a_char, in_a_struct);
    EXPECT_THAT(map, testing::StartsWith("544d4150"));  // the simulator's magic
    EXPECT_EQ(ours, expected);
    EXPECT_EQ(launches_of({"-DREAL", "-isystem", toolkits_headers()}, sm),
              expected + "_Z6either7Unnamed 1x1/1 07000000\nshared 1x1/1 " + in_a_struct + map +
                  "\n_Z10overloadedPK14CUtensorMap_st 1x1/1 0000000000000000\n");
    expect_refusals("maps_mistakes.cpp", CUDA_INCLUDE);
  }

 private:
  fs::path toolkits_headers() const {
    const fs::path root = toolkit.parent_path().parent_path();
    const bool is_flat = fs::exists(root / "include/cuda.h");
    return (is_flat ? root : fs::directory_iterator(root / "targets")->path()) / "include";
  }

  std::string launches_of(Arguments flags, int sm) const {
    flags.insert(flags.end(), {"maps_caller.cpp",
                               R"(-DOPS_CUBINET_OPEN=cubinet::Bundle::from_file("ops.cubinet"))",
                               PRINTER, RUNTIME, SIMULATOR, "-ldl", "-pthread", "-o", "caller"});
    EXPECT_THAT(compile(flags), ExitsWith(0));
    return must_run({path("caller")}, simulated(fmt::format("{}.0", sm / 10)));
  }
};

TEST_F(ScanTensorMaps, ReachAHopperKernelOfCuda120) { expect_maps_to_pass("12.0", 90, 64, 48); }
TEST_F(ScanTensorMaps, ReachABlackwellKernelOfCuda129) { expect_maps_to_pass("12.9", 100, 64, 0); }
TEST_F(ScanTensorMaps, ReachAHopperKernelOfCuda135) { expect_maps_to_pass("13.5", 90, 128, 112); }

TEST_F(Scan, IsCachedAcrossCheckoutsAndRewritesTheHeaderOnlyWhenItChanges) {
  const std::string source =
      "#include \"real.h\"\n__managed__ Real m;\nnamespace { __global__ void k(Real* x) { *x = m; "
      "} }\n";
  for (const std::string folder : {"one", "the other"}) {
    write(folder + "/k.cu", "#pragma nv_diag_suppress 177\n" + source);
    write(folder + "/real.h", "using Real = float;\n");
  }
  ASSERT_THAT(build({"one/k.cu", "--arch", "80-real", "-o", "ops.cubinet"}), ExitsWith(0));
  EXPECT_EQ(scanner_runs(), 0);
  ASSERT_THAT(build_header("one", "80-real 90-real"), ExitsWith(0));
  EXPECT_EQ(scanner_runs(), 1);
  ASSERT_THAT(build_header("the other", "80-real 90-real"), ExitsWith(0));
  EXPECT_EQ(scanner_runs(), 0);
  EXPECT_EQ(read("one/ops.cubinet.hpp"), read("the other/ops.cubinet.hpp"));

  const auto written = fs::last_write_time(path("one/ops.cubinet.hpp"));
  write("one/k.cu", "\n\n#pragma nv_diag_suppress 177\n" + source);
  ASSERT_THAT(build_header("one", "80-real"), ExitsWith(0));
  EXPECT_TRUE(fs::last_write_time(path("one/ops.cubinet.hpp")) == written);

  write("one/real.h", "using Real = short;\n");
  ASSERT_THAT(build_header("one", "80-real"), ExitsWith(0));
  EXPECT_THAT(read("one/ops.cubinet.hpp"), HasSubstr("short* x"));
}

TEST_F(Scan, NamesTheLinesThatPartWaysBetweenTargets) {
  write("a/k.cu", R"(#if __CUDA_ARCH__ >= 900
using Real = float;
struct Pair { int first, second; };
#else
using Real = int;
struct Pair { int second, first; };
#endif
extern "C" __global__ void same_symbol(Real x) {}
__global__ void other_symbol(Real x) {}
__global__ void swapped(Pair pair) {}
__device__ void store(float* p) {
#if __CUDA_ARCH__ >= 900
  *p = 1;
#endif
}
__global__ void hollow(float* p, int n) { int i = threadIdx.x; if (i < n) store(p + i); }
__global__ void never(float* p) {
#ifdef __CUDA_ARCH_FEAT_SM100_ALL
  *p = 1;
#endif
}
__global__ void meant_to_be_empty() {}
__global__ void has_both(float* p) {
#if __CUDA_ARCH__ >= 900
  *p = 1;
#else
  asm volatile("membar.gl;");
#endif
}
struct Box { char c; };
__global__ void assigns_a_struct(Box* p) {
#if __CUDA_ARCH__ >= 900
  p->c = 1;
#endif
  *p = Box{};
})");
  const Outcome outcome = build_header("a", "80-real 86-real 90-real");
  ASSERT_THAT(outcome, ExitsWith(0));
  Arguments found = findings_in(outcome);
  std::erase(found, "CB0407");  // each target lacks the other's `other_symbol`
  std::erase(found, "CB0405");  // the manifest's types show `same_symbol` too, without a line
  EXPECT_EQ(found, (Arguments{"CB0451 k.cu:8", "CB0451 k.cu:9", "CB0452 k.cu:10", "CB0453 k.cu:16",
                              "CB0453 k.cu:17"}))
      << outcome.err;
  EXPECT_THAT(outcome.err, ContainsRegex("`hollow` does nothing on pools .*sm_80. and .*sm_86.\n"));
  EXPECT_THAT(outcome.err, ContainsRegex("the guard at [^ ]*k.cu:12 "));
  EXPECT_THAT(outcome.err, ContainsRegex("parameter 1.second is `int` .offset 0.*k.cu:6\n"));
  EXPECT_EQ(scanner_runs(), 5);  // three fingerprints, and two parses
  EXPECT_THAT(read("a/ops.cubinet.hpp"), Not(HasSubstr("void swapped(")));
}

TEST_F(Scan, ComparesVariantsAndHoldsEachToWhatItDeclares) {
  write("portable.cu", "struct P { int n; };\n__global__ void k(P p) {}\n");
  write("tuned.cu", R"(struct P { float n; };
__device__ __forceinline__ void wait() { asm volatile("griddepcontrol.wait;"); }
__global__ void k(P p) {
  wait();
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
})");
  write("calls.cu", "__global__ void k(int* p) {\n  *p = __reduce_add_sync(~0U, *p);\n}\n");
  write("cubinet.toml", R"([bundle]
name = "ops"
architectures = "90-real"
[[module]]
name = "k"
source = "portable.cu"
[[module]]
name = "k"
source = "tuned.cu"
requires = "sm_80"
[[module]]
name = 'a "b" \'
source = "calls.cu"
requires = "sm_75"
)");
  const Outcome outcome = build({"cubinet.toml", "--header", "ops.cubinet.hpp"});
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_EQ(findings_in(outcome),
            (Arguments{"CB0452 tuned.cu:3", "CB0454 calls.cu:2", "CB0454 tuned.cu:2"}))
      << outcome.err;
  EXPECT_THAT(outcome.err, ContainsRegex("called from [^ ]*tuned.cu:4\n"));
  EXPECT_THAT(read("ops.cubinet.hpp"), HasSubstr(R"(kernel("a \042b\042 \134", "_Z1kPi"))"));
}

TEST_F(Scan, HoldsASourceToATargetWhosePtxNvccChecksOrSaysThatItCannot) {
  write("k.cu", "__global__ void k() {\n  asm volatile(\"wgmma.fence.sync.aligned;\");\n}\n");
  write("cubinet.toml",
        "[bundle]\nname = \"ops\"\narchitectures = \"90a-real\"\n"
        "[[module]]\nsource = \"k.cu\"\nrequires = \"sm_90\"\n");
  const Arguments arguments{"cubinet.toml", "--header", "ops.hpp"};
  EXPECT_THAT(findings_in(build(arguments)), testing::Contains("CB0454 k.cu:2"));

  toolkit =
      write("wrapper/nvcc", "#!/bin/sh\ntrue\nexec " + shell_quote(toolkit.native()) + " \"$@\"");
  fs::permissions(toolkit, fs::perms::owner_all);
  EXPECT_THAT(build(arguments).err, HasSubstr("`k.cu` was not tried for sm_90"));
}

TEST_F(Scan, GivesAFailureOfPtxasItsLineInTheSource) {
  write("a/k.cu", "__global__ void k() {\n  asm volatile(\"wgmma.fence.sync.aligned;\");\n}\n");
  const Outcome outcome = build_header("a", "80-real");
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(findings_in(outcome), testing::Contains("CB0454 k.cu:2"));
  EXPECT_FALSE(fs::exists(path("a/ops.cubinet.hpp")));
}

TEST_F(Scan, GoesOnWithOneWarningWhereClangFailsOrIsAbsent) {
  toolkit = nvcc("12.0");
  for (const char* name : {"a.cu", "b.cu"})
    write(name, "#ifdef __clang__\n#error only nvcc\n#endif\n__global__ void untyped() {}\n");
  for (const char* name : {"c.cu", "d.cu"}) write(name, "__global__ void twice(int x) {}\n");
  const Arguments arguments{"a.cu",    "b.cu", "c.cu",        "d.cu",     "--arch",
                            "80-real", "-o",   "ops.cubinet", "--header", "ops.hpp"};
  const Outcome partly = build(arguments);
  ASSERT_THAT(partly, ExitsWith(0));
  EXPECT_EQ(findings_in(partly), Arguments{"CB0450"});
  EXPECT_THAT(partly.err, HasSubstr("cannot parse `a.cu` and `b.cu`,"));
  EXPECT_THAT(partly.err, HasSubstr("a.cu:2:2: error: only nvcc"));
  EXPECT_THAT(read("ops.hpp"), HasSubstr("namespace in_d {"));

  fs::copy_file(built_path("bin/cubinet"), path("cubinet"));
  const Outcome alone = build(arguments, path("cubinet"));
  ASSERT_THAT(alone, ExitsWith(0));
  EXPECT_EQ(findings_in(alone), Arguments{"CB0450"});
  write("main.cpp", R"(#include "ops.hpp"
    static_assert(!OPS_CUBINET_TYPED);
    void call() { ops::bundle().kernel("c", "twice").launch(cubinet::Launch(), 1); })");
  EXPECT_THAT(compile({"-fsyntax-only", "main.cpp"}), ExitsWith(0));
}

TEST_F(Scan, TheExampleBuildsAgainstTheInstalledPackageAndLaunches) {
  must_run({CMAKE_PROGRAM, "--install", built_path(""), "--prefix", path("prefix")});
  must_run({CMAKE_PROGRAM, "-S", source_path("examples/typed"), "-B", "my build", "-G", "Ninja",
            "-DCMAKE_PREFIX_PATH=" + path("prefix").string()});
  EXPECT_THAT(must_run({CMAKE_PROGRAM, "--build", "my build"}, {{"CUDACXX", toolkit}}),
              Not(HasSubstr("warning")));
  EXPECT_EQ(must_run({path("my build/typed")}, simulated("9.0")),
            "Launched four kernels from the sm_90 image.\n");
  EXPECT_THAT(must_run({CMAKE_PROGRAM, "--build", "my build"}), HasSubstr("no work to do"));
}

TEST_F(Scan, NoScanLeavesNoHeaderBehind) {
  must_run({CMAKE_PROGRAM, "--install", built_path(""), "--prefix", path("prefix")});
  write("k.cu", "__global__ void k() {}\n");
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
    project(user C)
    find_package(cubinet REQUIRED)
    cubinet_add_bundle(ops ARCHITECTURES 80-real SOURCES k.cu NO_SCAN))");
  const fs::path stale = write("out/ops.cubinet.dir/ops.cubinet.hpp", "");
  must_run({CMAKE_PROGRAM, "-B", "out", "-DCMAKE_PREFIX_PATH=" + path("prefix").string()});
  must_run({CMAKE_PROGRAM, "--build", "out"}, {{"CUDACXX", toolkit}});
  EXPECT_FALSE(fs::exists(stale));
  EXPECT_EQ(scanner_runs(), 0);
}

}  // namespace
}  // namespace cubinet::test
