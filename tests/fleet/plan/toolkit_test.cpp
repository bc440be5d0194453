#include "toolkit/toolkit.h"

#include "core/gpu.h"
#include "fleet/plan/toolkit_advice.h"
#include "planning.h"
#include "util/settings.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest's way to give a fixture a parameter
class Toolkits : public Workspace, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(Each, Toolkits,
                         testing::Values("12.0", "12.4", "12.9", "13.0", "13.2", "13.5"));

TEST_P(Toolkits, HasTheTargetsThatNvccAndPtxasList) {
  const toolkit::Toolkit found = toolkit(GetParam());
  EXPECT_EQ(to_string(found.version), GetParam());
  EXPECT_THAT(must_run({found.nvcc, "--version"}), HasSubstr(", V" + found.full_version + '\n'));

  const std::string ptxas = must_run({found.bin / "ptxas", "--help"});
  std::vector<std::string> plain;
  for (const Target& target : found.targets) {
    EXPECT_THAT(ptxas, HasSubstr('\'' + to_string(target) + '\''));
    if (target.suffix == Suffix::none) plain.push_back(to_string(target));
  }
  const std::string listed = must_run({found.nvcc, "--list-gpu-code"});
  EXPECT_THAT(plain, testing::UnorderedElementsAreArray(split(listed, "\n")));
  EXPECT_TRUE(found.supports({ImageKind::ptx, 90, Suffix::arch}));
  EXPECT_EQ(found.supports({ImageKind::cubin, 100, Suffix::family}),
            (found.version >= Version{12, 9}));
}

TEST_P(Toolkits, IsAsTheTablesSay) {
  const toolkit::Toolkit found = toolkit(GetParam());
  EXPECT_TRUE(ptx_of_cuda(found.version));
  for (const Target& target : found.targets) EXPECT_TRUE(find_generation(target.sm)) << target.sm;
  for (const Generation& gpu : known_generations()) {
    for (const Suffix suffix : {Suffix::none, Suffix::family, Suffix::arch}) {
      const Target target{ImageKind::cubin, gpu.sm, suffix};
      EXPECT_EQ(suffix_exists(gpu.sm, suffix) && fleet::lifetime_of(target).includes(found.version),
                found.supports(target))
          << to_string(target);
    }
  }
}

TEST_P(Toolkits, KnowsThePtxVersionAndCompressionThatNvccWrites) {
  const toolkit::Toolkit found = toolkit(GetParam());
  write("k.cu", "__global__ void k(int* p) { *p = 1; }");
  must_run({found.nvcc, "-ptx", "-arch=compute_80", "k.cu"});
  EXPECT_THAT(read("k.ptx"), HasSubstr(".version " + to_string(found.ptx) + '\n'));

  for (const Compression compression : {Compression::none, Compression::lz4, Compression::zstd}) {
    if (compression == Compression::zstd && !found.has_compress_mode) continue;
    Arguments command = found.compression_flags(compression);
    command.insert(command.begin(), {found.nvcc, "-fatbin", "-arch=compute_80", "k.ptx"});
    must_run(command);
    // The second byte of the first entry's flags.
    const int flags = static_cast<unsigned char>(read("k.fatbin").at(16 + 41));
    EXPECT_EQ((flags & 0x20) != 0, compression == Compression::lz4);
    EXPECT_EQ((flags & 0x80) != 0, compression == Compression::zstd);
  }
}

TEST_P(Toolkits, AllAndAllMajorAreWhatNvccMakesOfThem) {
  const toolkit::Toolkit found = toolkit(GetParam());
  for (const std::string shorthand : {"all", "all-major"}) {
    const std::string steps =
        run({found.nvcc, "--dryrun", "-fatbin", "-arch=" + shorthand, "k.cu"}).err;
    std::vector<Target> embedded;
    const std::vector<std::string_view> words = split(steps, "=,");
    for (size_t i = 1; i + 2 < words.size(); ++i)
      if (words[i - 1] == "kind" && words[i + 1] == "sm")
        embedded.push_back(
            parse_target((words[i] == "ptx" ? "compute_" : "sm_") + std::string(words[i + 2]))
                .value());
    std::ranges::sort(embedded);
    EXPECT_EQ(names_of(fleet::targets_of(
                  fleet::make_plan(fleet::parse_architectures(shorthand), found).targets)),
              names_of(embedded));
  }
}

class FindToolkit : public Workspace {
 protected:
  fs::path script(const fs::path& name, const std::string& body) const {
    fs::permissions(write(name, "#!/bin/sh\n" + body + '\n'), fs::perms::owner_all);
    return path(name);
  }
};

TEST_F(FindToolkit, SeesThroughAWrapperScriptAndKeepsRunningIt) {
  const fs::path wrapper =
      script("my tools/nvcc", "exec " + shell_quote(nvcc("12.4").string()) + " \"$@\"");
  const toolkit::Toolkit found = toolkit::find_toolkit(wrapper);
  EXPECT_EQ(found.nvcc, wrapper);
  EXPECT_TRUE(fs::equivalent(found.bin, nvcc("12.4").parent_path()));
}

TEST_F(FindToolkit, FollowsALinkThatNvccCouldNotWorkThrough) {
  write("k.cu", "");
  fs::create_symlink(nvcc("12.4"), path("nvcc"));
  const toolkit::Toolkit found = toolkit::find_toolkit(path("nvcc"));
  EXPECT_TRUE(fs::exists(found.bin / "fatbinary"));
  EXPECT_THAT(run({found.nvcc, "-E", "k.cu"}), ExitsWith(0));
}

TEST_F(FindToolkit, TakesAToolkitsFolderForItsNvcc) {
  EXPECT_EQ(toolkit::find_toolkit(nvcc("12.4").parent_path().parent_path()).nvcc, nvcc("12.4"));
}

TEST_F(FindToolkit, TakesTheFolderThatPipInstalledIn) {
  EXPECT_EQ(toolkit::find_toolkit(pip_target()).nvcc, nvcc("13.5"));
}

TEST_F(FindToolkit, TurnsToPipsOnlyIfThereIsNoOther) {
  const auto version_found = [](const fs::path& system_toolkit) {
    settings().variables = {{"PYTHONPATH", pip_target()}};  // in a process of its own
    std::cerr << toolkit::find_toolkit(std::nullopt, system_toolkit).full_version;
    std::_Exit(0);
  };
  EXPECT_EXIT(version_found(path("none")), testing::ExitedWithCode(0), "^13.5");
  EXPECT_EXIT(version_found(nvcc("12.4").parent_path().parent_path()), testing::ExitedWithCode(0),
              "^12.4");
}

TEST_F(FindToolkit, RefusesAToolkitBeyondTheTablesWhosePtxasSaysNothing) {
  write("nvcc.profile", "");
  script("ptxas", "exit 1");
  const fs::path next =
      script("nvcc", shell_quote(nvcc("13.5").string()) + " \"$@\" | sed s/V13/V99/");
  EXPECT_THAT(error_from([&] { toolkit::find_toolkit(next); }), HasSubstr("lists no PTX version"));
}

TEST_F(FindToolkit, RefusesWhatIsNotNvccInItsOwnWords) {
  EXPECT_THAT(error_from([&] { toolkit::find_toolkit(path("absent")); }),
              HasSubstr("is not a program"));
  EXPECT_THAT(error_from([&] { toolkit::find_toolkit(script("cc", "echo gcc 12")); }),
              HasSubstr("| gcc 12"));
}

}  // namespace
}  // namespace cubinet::test
