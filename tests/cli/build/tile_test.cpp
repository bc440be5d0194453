// No kernel goes missing from a bundle in silence, whatever flags the newer toolkits are given.
#include "cli/build/building.h"
#include "diagnose/diagnostics.h"

namespace cubinet::test {
namespace {

constexpr const char* ordinary_kernel = "__global__ void ordinary(int* p) { *p = 1; }\n";

class TileSource : public Building {
 protected:
  TileSource() { compiler = nvcc("13.5"); }

  Outcome build_source(const std::string& source, const Arguments& flags) const {
    write("k.cu", ordinary_kernel + source);
    return build(Arguments{"k.cu", "--arch", "80-real;90-real", "--nvcc", compiler, "-o",
                           "ops.cubinet", "--", "-std=c++20"} +
                 flags);
  }

  void expect_refusal(const Outcome& outcome, int status, const Phrases& phrases) const {
    expect_says(outcome, status, phrases);
    EXPECT_FALSE(fs::exists(path("ops.cubinet")));
  }
};

TEST_F(TileSource, IsRefusedWithTheFlagOrWithoutAndFromTheCache) {
  for (const char* flag : {"--enable-tile", "--enable-tile", "-w"})
    expect_refusal(build_source("\n__tile_global__ void tiled(int* p) {}\n", {flag}), 1,
                   {"CB0407", "has a tile kernel", "k.cu:3"});
}

TEST_F(TileSource, IsRefusedHoweverItIsHidden) {
  write("k.h", "#if __CUDA_ARCH__ == 900\n__tile_global__ void tiled(int* p) {}\n#endif\n");
  expect_refusal(build_source("#include \"k.h\"\n", {"-w"}), 1, {"has a tile kernel", "k.h:2"});
  environment = {{"NVCC_APPEND_FLAGS", "--enable-tile"}};
  expect_refusal(build_source("#define KIND(a) __##a##_global__\nKIND(tile) void tiled() {}\n", {}),
                 1, {"has a tile kernel"});
}

TEST_F(TileSource, ThatDefinesNoneIsBuiltUntilItDoes) {
  const std::string source =
      "__tile_global__ void elsewhere(int*);\nconst char* word = \"tile_global\";\n"
      "#ifdef TILES\n__tile_global__ void tiled() {}\n#endif\nvoid host() {}\n";
  for (int round = 0; round < 2; ++round)
    ASSERT_THAT(build_source(source, {"--enable-tile"}), ExitsWith(0));
  EXPECT_EQ(manifest().modules[0].variants[0].images[0].kernels.size(), 1);
  fs::remove(path("ops.cubinet"));
  expect_refusal(build_source(source, {"--enable-tile", "-DTILES"}), 1, {"has a tile kernel"});
}

TEST_F(TileSource, IsRefusedOnceAWrapperAddsOne) {
  expects_plain_nvcc = true;
  const std::string source = "#ifdef KIND\nKIND void tiled() {}\n#endif\n";
  const std::string command = "exec " + shell_quote(compiler.string()) + " \"$@\" --enable-tile";
  for (const std::string first_line : {"", "true\n"}) {
    compiler = write_script("nvcc", first_line + command);
    ASSERT_THAT(build_source(source, {}), ExitsWith(0));
    fs::remove(path("ops.cubinet"));
    write_script("nvcc", first_line + command + " -DKIND=__tile_global__");
    expect_refusal(build_source(source, {}), 1, {"has a tile kernel", "k.cu:3"});
  }
}

TEST_F(TileSource, IsRefusedIfItCannotBeExamined) {
  expects_plain_nvcc = true;
  const auto preprocess_with = [&](const std::string& commands) {
    compiler = write_script("nvcc", "for last; do :; done\ncase $last in *variant.ii) " + commands +
                                        ";; *) exec " + shell_quote(nvcc("13.5").string()) +
                                        " \"$@\";; esac");
  };
  preprocess_with("exit 1");
  expect_refusal(build_source("", {"--enable-tile"}), 1, {"cannot be preprocessed"});
  preprocess_with(R"sh(echo 'tile_global R"(' > "$last")sh");
  expect_refusal(build_source("", {"--enable-tile"}), 1, {"has a tile kernel"});
}

TEST_F(TileSource, FlagsThatDropOrdinaryKernelsOrJoinImagesAreRefused) {
  for (const char* flag : {"--tile-only", "--concat"})
    expect_refusal(build_source("", {flag}), 2, {"CB0114", flag});
  environment = {{"NVCC_APPEND_FLAGS", "--enable-tile --tile-only"}};
  expect_refusal(build_source("", {}), 1, {"CB0404", "only tile code"});
  environment = {{"NVCC_APPEND_FLAGS", "--concat --compress-mode=size"}};
  expect_refusal(build_source("", {}), 1, {"CB0404", "`--concat`"});
}

}  // namespace
}  // namespace cubinet::test
