// The readers, against cuobjdump and against what the sources declare.
#include <fmt/core.h>

#include "audit/judge/stable_names.h"
#include "audit/read/inputs.h"
#include "fixture.h"
#include "formats/cubin.h"
#include "formats/demangle.h"
#include "formats/fatbin.h"
#include "formats/ptx.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class EveryLayout : public Audit, public testing::WithParamInterface<const char*> {
 protected:
  const std::string file = sample(fmt::format("resources_{}.fatbin", GetParam()));
  const std::string bytes = read_file(file);
  const formats::Fatbin fatbin = formats::read_fatbin(bytes);

  template <typename Visit>
  void for_each_cubin(Visit visit) const {
    for (const formats::FatbinEntry& entry : fatbin.entries) {
      if (entry.traits.target.kind != ImageKind::cubin) continue;
      SCOPED_TRACE(to_string(entry.traits.target));
      const std::string image = formats::expand(entry);
      visit(entry, formats::Cubin(image));
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Toolkit, EveryLayout, testing::Values("12.0", "12.9", "13.0", "13.5"));

TEST_P(EveryLayout, EntriesAreThoseThatCuobjdumpSees) {
  const std::string dump = must_run({newest_oracle("cuobjdump"), file});
  Arguments expected;
  for (const std::string_view line : lines(dump))
    if (trim(line).starts_with("arch = sm_")) expected.emplace_back(text_after(line, "sm_"));
  Arguments found;
  for (const formats::FatbinEntry& entry : fatbin.entries)
    found.push_back(architecture_name(entry.traits.target));
  EXPECT_EQ(found.size(), 4);
  EXPECT_EQ(found, expected);
}

TEST_P(EveryLayout, ABareCubinNamesItsTargetAndToolkit) {
  for_each_cubin([&](const formats::FatbinEntry& entry, const formats::Cubin& cubin) {
    EXPECT_EQ(to_string(cubin.target()), to_string(entry.traits.target));
    EXPECT_EQ(cubin.source_sm(), entry.traits.target.sm);
    EXPECT_EQ(to_string(cubin.toolkit()), GetParam());
  });
}

TEST_P(EveryLayout, RegistersAndStackAreThoseThatCuobjdumpReports) {
  for_each_cubin([&](const formats::FatbinEntry& entry, const formats::Cubin& cubin) {
    const std::string usage = must_run(
        {newest_oracle("cuobjdump"), "-res-usage", write("one.cubin", formats::expand(entry))});
    for (const Kernel& kernel : cubin.kernels())
      EXPECT_THAT(usage, HasSubstr(fmt::format("{}:\n  REG:{} STACK:{} ", kernel.symbol,
                                               kernel.registers, kernel.stack)));
  });
}

TEST_P(EveryLayout, KernelsAndVariablesAreAsDeclared) {
  for_each_cubin([&](const formats::FatbinEntry& entry, const formats::Cubin& cubin) {
    const std::vector<Kernel> kernels = cubin.kernels();
    ASSERT_EQ(kernels.size(), 2);
    EXPECT_EQ(kernels[0].name, "ops::scale<float>");
    EXPECT_THAT(kernels[0].parameters,
                ElementsAre(Parameter{0, 8}, Parameter{8, 1}, Parameter{16, 8}));
    EXPECT_EQ(kernels[0].shared_memory, 1200);
    EXPECT_EQ(kernels[0].max_threads, 128);
    EXPECT_EQ(kernels[1].name, "fill");
    EXPECT_EQ(kernels[1].shared_memory, 0);
    EXPECT_EQ(volume(kernels[1].required_cluster), entry.traits.target.sm >= 90 ? 2 : 0);
    EXPECT_THAT(cubin.variables(),
                ElementsAre(Variable{"counter", "counter", 4}, Variable{"table", "table", 32},
                            Variable{"total", "total", 8}));
  });
}

TEST_P(EveryLayout, PtxAgreesWithItsEntryAndListsItsKernels) {
  const auto entry =
      std::ranges::find(fatbin.entries, ImageKind::ptx,
                        [](const formats::FatbinEntry& e) { return e.traits.target.kind; });
  const std::string text = formats::expand(*entry);
  EXPECT_EQ(formats::read_ptx_traits(text).target, entry->traits.target);
  EXPECT_EQ(formats::read_ptx_traits(text).ptx, entry->traits.ptx);
  Arguments names;
  for (const formats::PtxFunction& function : formats::read_ptx_functions(text))
    names.push_back(formats::qualified_name(function.symbol));
  EXPECT_THAT(names, testing::UnorderedElementsAre("ops::scale<float>", "fill"));
}

TEST(Ptx, CommentsAndStringsHideNeitherKernelsNorBraces) {
  const auto functions = formats::read_ptx_functions(
      "// .entry no() {\n.version 8.0\n.target sm_80\n.file 1 \"a{.entry\"\n"
      ".extern .func (.param .b32 r) declared();\n.entry yes() { /* } */ { ret; } }");
  ASSERT_EQ(functions.size(), 1);
  EXPECT_EQ(functions[0].symbol, "yes");
}

TEST(Names, DropTheReturnTypeAndParametersButNothingElse) {
  EXPECT_EQ(formats::qualified_name("f"), "f");
  EXPECT_EQ(formats::qualified_name("_Z5applyPFviE"), "apply");
  EXPECT_EQ(formats::qualified_name("_ZN12_GLOBAL__N_14fillILi3EEEvPi"),
            "(anonymous namespace)::fill<3>");
  EXPECT_EQ(formats::brief_name("_ZN7cutlass6KernelI" + std::string(5000, 'i') + "EEvv"),
            "cutlass::Kernel<...>");
}

TEST_F(Audit, StableSymbolsSurviveMovingAndEditingTheSource) {
  const std::string source =
      "namespace { __global__ void a() {} }\nstatic __global__ void b() {}\n"
      "void run() { a<<<1, 1>>>(); b<<<1, 1>>>(); }\n";
  std::vector<Arguments> stable;
  std::vector<Arguments> raw;
  for (const std::string name : {"one.cu", "elsewhere/other.cu"}) {
    write(name, "// " + name + "\n" + source);
    must_run({nvcc(), "-cubin", "-rdc=true", name, "-o", "out.cubin"});
    const std::string bytes = read("out.cubin");
    stable.emplace_back();
    raw.emplace_back();
    for (const Kernel& kernel : formats::Cubin(bytes).kernels()) {
      raw.back().push_back(kernel.symbol);
      stable.back().push_back(formats::brief_name(kernel.symbol) + " " +
                              audit::stable_symbol(kernel.symbol));
    }
  }
  EXPECT_NE(raw[0], raw[1]);
  EXPECT_THAT(stable[0], AllOf(testing::SizeIs(2), testing::UnorderedElementsAreArray(stable[1])));
}

TEST(StableFileName, DropsVersionsAndTagsAlone) {
  const auto stable = [](const std::string& name) {
    return audit::stable_file_name({.trail = {"a-1.0.whl", name}});
  };
  EXPECT_EQ(stable("a.libs/libfoo-1a2b3c4d.so.1.2"), "libfoo.so");
  EXPECT_EQ(stable("a/_C.cpython-311-x86_64-linux-gnu.so"), "_C.so");
  EXPECT_EQ(stable("libggml-cuda128.so"), "libggml-cuda128.so");
}

class Bodies : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Build, Bodies,
                         testing::Values("12.0", "13.0", "13.5", "debug", "relocatable"));

TEST_P(Bodies, AreWhatEachKernelsNameSays) {
  const audit::Inventory inventory = audit::read_inventory(
      {sample(fmt::format("bodies_{}.fatbin", GetParam()))}, {audit::Detail::resources});
  const audit::FoundModule& module = inventory.files.at(0).modules.at(0);
  for (const audit::FoundImage& image : module.images) {
    EXPECT_EQ(image.kernels.size(), 14);
    for (const audit::KernelCopy& copy : image.kernels) {
      const std::string& name = module.kernels[copy.kernel].symbol;
      EXPECT_EQ(copy.body < audit::Body::unclear ? to_string(copy.body) : "fine",
                name.substr(0, name.find('_')))
          << name << " in " << to_string(image.traits.target) << " is " << to_string(copy.body);
    }
  }
}

}  // namespace
}  // namespace cubinet::test
