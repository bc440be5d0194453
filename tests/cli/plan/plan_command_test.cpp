#include <nlohmann/json.hpp>

#include "harness/workspace.h"
#include "util/json.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class PlanCommand : public Workspace {
 protected:
  Outcome plan(Arguments arguments, Environment environment = {}) const {
    arguments.insert(arguments.begin(), "plan");
    environment.emplace("CUDACXX", nvcc("13.0"));
    return cubinet(std::move(arguments), std::move(environment));
  }

  // The fenced block of docs/fleets.md that starts with this line.
  static std::string documented(const std::string& first_line) {
    const std::string page = read_file(source_path("docs/fleets.md"));
    const size_t start = page.find('\n' + first_line) + 1;
    if (start == 0) throw std::runtime_error("docs/fleets.md has no " + first_line);
    return page.substr(start, page.find("```", start) - start);
  }
};

TEST_F(PlanCommand, PrintsTheTableThatTheManualShows) {
  write("fleet.toml", documented("# fleet.toml"));
  const Outcome outcome = plan({"--fleet", "fleet.toml"});
  EXPECT_THAT(outcome.out, testing::StartsWith(documented("Target ")));
  EXPECT_EQ(outcome.err, "");
}

TEST_F(PlanCommand, ShowsEachVariantOfTheManualsConfigFromAnyFolder) {
  write("my project/fleet.toml", documented("# fleet.toml"));
  write("my project/cubinet.toml", documented("# cubinet.toml"));
  write("my project/gemm_portable.cu", "");
  write("my project/gemm_hopper.cu", "");
  EXPECT_THAT(
      plan({"my project/cubinet.toml"}).out,
      ContainsRegex("gemm: gemm_hopper.cu, requires sm_90a\nTarget[^\n]*\nsm_90a +training"));

  const Json json =
      Json::parse(plan({"my project/cubinet.toml", "--json", "--gpu", "L4", "--ptx", "none"}).out);
  EXPECT_EQ(json["modules"][0]["variants"].size(), 1);
  EXPECT_EQ(json["modules"][0]["variants"][0]["cmake"], "89-real");
}

TEST_F(PlanCommand, NvccBuildsExactlyThePlannedImagesFromItsFlags) {
  write("k.cu", "__global__ void k(int* p) { *p = 1; }");
  const std::string flags =
      plan({"--gpu", "B200", "--gpu", "sm_100f", "--gpu", "sm_90a", "--format", "nvcc"}).out;
  Arguments command{nvcc("13.0"), "-fatbin", "k.cu"};
  for (const std::string_view flag : split(flags, " \n")) command.emplace_back(flag);
  must_run(command);

  const std::string dump = must_run({oracle("cuobjdump"), "k.fatbin"});
  std::vector<std::string> images;
  std::string kind;
  for (const std::string_view line : lines(dump)) {
    if (line.starts_with("Fatbin ")) kind = split(line, " ")[1];
    if (line.starts_with("arch = ")) images.push_back(kind + ' ' + std::string(line.substr(7)));
  }
  EXPECT_THAT(images, testing::UnorderedElementsAre("elf sm_90a", "elf sm_100f", "ptx sm_100"));
}

TEST_F(PlanCommand, ListsAreOneLineAndTheirCaveatsGoToStandardError) {
  const Outcome torch = plan({"--gpu", "T4", "--gpu", "H100", "--format", "torch"});
  EXPECT_EQ(torch.out, "7.5;8.0+PTX;9.0+PTX\n");
  EXPECT_THAT(torch.err, HasSubstr("adds sm_80"));
  const Outcome family = plan({"--gpu", "sm_120f", "--ptx", "none", "--format", "torch"});
  EXPECT_EQ(family.out, "12.0a;12.1a\n");
  EXPECT_THAT(family.err, HasSubstr("PyTorch refuses sm_120f"));
  EXPECT_THAT(plan({"--gpu", "8.8", "--format", "torch", "--nvcc", nvcc("13.2")}).err,
              HasSubstr("refuses `8.8`"));
  const Outcome cmake = plan({"--arch=-arch=sm_100f", "--format", "cmake"});
  EXPECT_EQ(cmake.out, "100-virtual;100f\n");
  EXPECT_THAT(cmake.err, HasSubstr("3.31.8"));
}

TEST_F(PlanCommand, JsonHoldsPoolsTargetsAndCompression) {
  write("gpus.csv", "NVIDIA L4, 8.9, 535.54.03, 23034 MiB\n");
  const Json json = Json::parse(
      plan({"--fleet", "gpus.csv", "--gpu", "L4", "--json", "--nvcc", nvcc("12.9")}).out);
  EXPECT_EQ(json["schema"], 1);
  EXPECT_EQ(json["pools"][0]["memory_mib"], 23034);
  EXPECT_EQ(json["targets"][0]["pools"], Json::array({"L4", "L4-2"}));
  EXPECT_EQ(json["targets"][0]["least_driver"], 525);
  EXPECT_EQ(json["targets"][1]["least_driver"], 575);
  EXPECT_EQ(json["compression"]["method"], "lz4");
}

TEST_F(PlanCommand, ImpossibleFleetExitsOneAndPrintsNoList) {
  const Outcome line = plan({"--gpu", "V100", "--gpu", "A100", "--format", "nvcc"});
  EXPECT_THAT(line, ExitsWith(1));
  EXPECT_EQ(line.out, "");
  EXPECT_EQ(Json::parse(plan({"--gpu", "V100", "--json"}).out)["diagnostics"][0]["code"], "CB0303");
}

TEST_F(PlanCommand, BadUsageExitsTwoWithTheCause) {
  write("fleet.toml", "[pools.a]\ngpu = 'L4'\n");
  write("bad.toml", "[bundle\n");
  const std::pair<Arguments, const char*> cases[] = {
      {{}, "no fleet was given"},
      {{"--arch", "native"}, "fleet file"},
      {{"--arch", "80", "--gpu", "L4"}, "cannot be combined"},
      {{"--gpu", "L4", "--json", "--format", "cmake"}, "cannot be combined"},
      {{"--fleet", "absent.toml"}, "absent.toml"},
      {{"fleet.toml"}, "--fleet fleet.toml"},
      {{"bad.toml"}, "bad.toml:1:8"},
      {{"--gpu", "L4", "--nvcc", "absent/nvcc"}, "not a program"}};
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = plan(arguments);
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

TEST_F(PlanCommand, LooksForTheToolkitInTheDocumentedOrder) {
  const auto root = [](const char* version) { return nvcc(version).parent_path().parent_path(); };
  Environment environment{{"CUDACXX", nvcc("12.0")},
                          {"PATH", nvcc("12.4").parent_path()},
                          {"CUDA_HOME", root("12.9")},
                          {"CUDA_PATH", root("13.2")}};
  EXPECT_THAT(plan({"--gpu", "L4", "--nvcc", nvcc("13.0")}, environment).out,
              HasSubstr("Toolkit: CUDA 13.0"));
  for (const auto& [variable, version] : {std::pair{"CUDACXX", "12.0"},
                                          {"PATH", "12.4"},
                                          {"CUDA_HOME", "12.9"},
                                          {"CUDA_PATH", "13.2"}}) {
    EXPECT_THAT(plan({"--gpu", "L4"}, environment).out,
                HasSubstr(std::string("Toolkit: CUDA ") + version));
    environment[variable] = "";
  }
  EXPECT_THAT(plan({"--gpu", "L4"}, {{"CUDACXX", "absent"}}).err,
              HasSubstr("CUDACXX names `absent`"));
}

TEST_F(PlanCommand, PoolNamesCannotMoveTheCursor) {
  write("fleet.toml", "[pools.\"a\\u001b[2J\"]\ngpu = 'L4'\n");
  EXPECT_THAT(plan({"--fleet", "fleet.toml"}).out,
              AllOf(HasSubstr("a\\x1b[2J"), Not(HasSubstr("\x1b"))));
}

}  // namespace
}  // namespace cubinet::test
