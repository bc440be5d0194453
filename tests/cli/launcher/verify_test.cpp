// `verify` mode, with differences that are planted in cicc's files or in an image's bytes.

#include <fmt/core.h>

#include "cli/launcher/compiling.h"
#include "compile/cache/statistics.h"
#include "compile/kernels/differences.h"
#include "formats/elf.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* source_with_data = R"(
#define DEVICE __attribute__((device))
#define KERNEL extern "C" __attribute__((global)) void
DEVICE int left[2] = {1, 2};
DEVICE int right[2] = {1, 2};
DEVICE int* chosen = left;
DEVICE int counter = 4321;
DEVICE int spare;
__attribute__((constant)) int factor = 8765;
DEVICE __attribute__((noinline)) int helper(int x) { return x * 777; }
KERNEL sound(int* p) { *p = chosen[*p] + right[*p]; }
KERNEL __attribute__((launch_bounds(96))) victim(int* p) {
  *p = helper(*p) + counter * factor + 12345;
}
)";

class VerifyMode : public Compiling {
 protected:
  VerifyMode() {
    environment["CUBINET_MODE"] = "verify";
    write("k.cu", source_with_data);
  }

  uint64_t verified(std::string_view how) const {
    return count(std::string(compile::counter::fast_mode).append("verified: ").append(how));
  }

  // Makes cicc edit one of its files with sed, in fast mode's run for sm_86 alone.
  void plant(std::string_view option, const std::string& edit) {
    if (real_cicc_.empty()) {
      use_private_toolkit();
      real_cicc_ = fs::canonical(compiler.parent_path() / "../nvvm/bin/cicc");
    }
    write_script(compiler.parent_path() / "../nvvm/bin/cicc",
                 fmt::format(R"({} "$@" || exit
case "$*" in *"-arch compute_86 "*/fast.*.ii*) ;; *) exit 0 ;; esac
while [ "$1" != {} ]; do shift; done
sed -i {} "$2")",
                             shell_quote(real_cicc_.native()), option, shell_quote(edit)));
  }

  Outcome compile(const std::string& code = "sm_86") const {
    return launch({"-fatbin", no_runtime, "k.cu", "-o", "k.fatbin",
                   "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_86,code=" + code,
                   "-gencode=arch=compute_90,code=sm_90"});
  }

  void expect_found(const Outcome& outcome, const std::string& difference) const {
    EXPECT_THAT(outcome, ExitsWith(1));
    EXPECT_THAT(outcome.err, HasSubstr("error[CB0409]"));
    EXPECT_THAT(outcome.err, HasSubstr(difference));
    EXPECT_FALSE(fs::exists(path("k.fatbin")));
  }

  std::string image(const Arguments& flags) const {
    EXPECT_THAT(run_here(Arguments{compiler, no_runtime, "k.cu", "-o", "image"} + flags),
                ExitsWith(0));
    return read("image");
  }

 private:
  fs::path real_cicc_;
};

TEST_F(VerifyMode, NamesTheKernelAndTheTargetThatDiffer) {
  plant("-o", "s/12345/54321/");
  const Outcome outcome = compile();
  expect_found(outcome, "kernel `victim` has different machine code for sm_86");
  EXPECT_THAT(outcome.err, Not(HasSubstr("`sound`")));
}

TEST_F(VerifyMode, FindsEachKindOfDifferenceInACubin) {
  for (const auto& [edit, difference] : std::map<std::string, std::string>{
           {"s/generic(left)/generic(right)/", ".nv.global.init` differs"},  // a relocation
           {"s/= 4321/= 4322/", "`.nv.global.init` differs"},
           {"s/= 8765/= 8766/", "`.nv.constant3` differs"},
           {"s/spare/other/", "`.strtab` differs"},
           {"s/.u32 spare/.u32 spare[2]/", "`.nv.global` differs"},
           {"s/maxntid 96/maxntid 128/", "`.nv.info.victim` differs"},
           {"s/, 777/, 778/", "kernel `victim` has different machine code"},
           {"s/victim/other/", "kernel `victim` is missing in fast mode"},
           {"$a .entry more() { ret; }", "kernel `more` exists only in fast mode"},
           {"s/ret;/unheard_of;/", "the PTX assembles only in exact mode"}}) {
    SCOPED_TRACE(edit);
    plant("-o", edit);
    expect_found(compile(), difference);
  }
}

TEST_F(VerifyMode, ComparesPtxThatIsShippedThoughItsMachineCodeIsTheSame) {
  plant("-o", "s/%rd/%other/g");
  expect_found(compile("[sm_86,compute_86]"), "kernel `victim` has different PTX for compute_86");
  expect_found(compile("compute_86"), "kernel `victim` has different PTX for compute_86");
  EXPECT_THAT(compile(), ExitsWith(0));
  EXPECT_EQ(verified("the same machine code from other PTX"), 1);
}

TEST_F(VerifyMode, ComparesTheLaunchStubs) {
  plant("--stub_file_name", "s/__par0, 0UL/__par0, 8UL/");
  expect_found(launch({"-c", "k.cu", "-arch=sm_86"}),
               "the host's launch stubs differ for compute_86");
}

TEST(Differences, InHostCodeOnlyDeviceCodeAndTheSpellingOfMarkersAreHarmless) {
  const std::string code = "# 1 \"k.cu\"\nvoid k();\n#if 0\n# 1\n{ a; }\n#endif\n# 2\nint x;\n";
  for (const auto& [from, to] : {std::pair{"a;", "b;\n# 2\n"}, {"# 2", "# 2 \"k.cu\""}})
    EXPECT_THAT(compile::compare_host_code(code, replace_all(code, from, to)), IsEmpty()) << to;
  for (const auto& [from, to] : {std::pair{"x;", "y;"}, {"# 2", "# 3"}, {"int x;\n", ""}})
    EXPECT_THAT(compile::compare_host_code(code, replace_all(code, from, to)), Not(IsEmpty()));
}

TEST_F(VerifyMode, NoPartOfACubinCanChangeUnseen) {
  compiler = nvcc("13.5");
  for (const char* target : {"-arch=sm_80", "-arch=sm_120a"}) {
    const std::string cubin = image({"-cubin", "-lineinfo", target});
    const formats::Elf elf(cubin);
    ASSERT_GT(elf.sections().size(), 15);
    for (size_t at = 0; at < cubin.size(); at += 7) {
      std::string changed = cubin;
      changed[at] ^= 1;
      ASSERT_THAT(compile::compare_images(cubin, changed), Not(IsEmpty())) << "at " << at;
    }
    for (const formats::ElfSection& section : elf.sections()) {
      if (section.bytes.empty() || section.name.ends_with("tab")) continue;
      std::string changed = cubin;
      changed[elf.bytes().offset_of(section.bytes)] ^= 1;
      EXPECT_THAT(compile::compare_images(cubin, changed),
                  Contains(fmt::format("section `{}` differs", section.name)));
    }
  }
}

TEST_F(VerifyMode, AnImageThatItCannotReadMustBeTheSameBytes) {
  const std::string lto = image({"-ltoir", "-dlto", "-arch=sm_80"});
  EXPECT_THAT(compile::compare_images(lto, lto), IsEmpty());
  std::string changed = lto;
  changed[lto.size() / 2] ^= 1;
  EXPECT_THAT(compile::compare_images(lto, changed), Contains("the device code differs"));
}

TEST(Differences, InPtxOnlyLayoutAndTheOrderOfFunctionsAreHarmless) {
  const std::string head = ".version 9.0\n.target sm_80\n.global .u32 a;\n.global .u32 b;\n";
  const auto function = [](std::string_view name, int position) {
    return fmt::format(".func {}()\n{{ $L__BB{}_1: bra $L__BB{}_1; }}\n", name, position, position);
  };
  const std::string ptx = head + function("f", 0) + function("g", 1);
  EXPECT_THAT(
      compile::compare_images(ptx, "// note\n" + head + function("g", 0) + "\n" + function("f", 1)),
      IsEmpty());
  for (const auto& [from, to] : {std::pair{"9.0", "9.1"},
                                 {"sm_80", "sm_86"},
                                 {"a;\n.global .u32 b", "b;\n.global .u32 a"},
                                 {".func g", ".weak .func g"},
                                 {"g()", "g(.param .b32 x)"},
                                 {"bra $L__BB1_1", "bra $L__BB1_2"},
                                 {"_1; }\n", "_1;\n"}})
    EXPECT_THAT(compile::compare_images(ptx, replace_all(ptx, from, to)), Not(IsEmpty())) << to;
}

TEST(Differences, InStubsTemporariesMayBeRenumberedButNotMixedUp) {
  const std::string stubs = "# 3 \"k.cu\"\nvoid k__T1(int __T7, int __T8) { f(__T7, \"a b\"); }\n";
  EXPECT_THAT(
      compile::compare_launch_stubs(stubs, "void k__T1(int __T0, int __T1) {f(__T0, \"a b\");}\n"),
      IsEmpty());
  for (const auto& [from, to] : {std::pair{"f(__T7", "f(__T8"}, {"k__T1", "k__T2"}, {"a b", "ab"}})
    EXPECT_THAT(compile::compare_launch_stubs(stubs, replace_all(stubs, from, to)), Not(IsEmpty()))
        << to;
}

TEST_F(VerifyMode, PassesSoundCodeInAConcatenatedFatbin) {
  compiler = nvcc("13.5");
  EXPECT_EQ(
      expect_as_nvcc({"-c", "k.cu", "--concat", "-lineinfo", "-gencode=arch=compute_80,code=sm_80",
                      "-gencode=arch=compute_120,code=[sm_120,compute_120]"}),
      Way::staged);
  EXPECT_EQ(count(std::string(compile::counter::fast_mode) + "run on pruned text"), 1);
  EXPECT_EQ(verified("the same PTX"), 2);
}

TEST_F(VerifyMode, PassesTileCodeWhichIsNotSliced) {
  compiler = nvcc("13.5");
  write("k.cu", "__tile_global__ void tiled(int* p) {}\n" + kernel_storing("1"));
  EXPECT_THAT(
      launch({"-c", "k.cu", "-std=c++20", "--enable-tile", "-gencode=arch=compute_100,code=sm_100",
              "-gencode=arch=compute_120,code=sm_120"}),
      ExitsWith(0));
  EXPECT_EQ(count(std::string(compile::counter::fast_mode) + "not pruned: tile code"), 2);
  EXPECT_EQ(verified("the same PTX"), 2);
}

}  // namespace
}  // namespace cubinet::test
