#include <cubinet/cubinet.h>

#include "core/json_reader.h"
#include "sharding.h"

namespace cubinet::test {
namespace {

TEST_F(Sharding, RefusesWhatNamesNoShard) {
  for (const char* text : {"0/2", "3/2", "1", "1/0", "1/2/3", "a/b", "1/99999999999", ""})
    EXPECT_THAT(build_on("here", "out", {"--shard", text}), ExitsWith(2)) << text;
  EXPECT_THAT(build_on("here", "out", {"--shard", "1/2", "--header", "h"}).err,
              HasSubstr("give `--header` to `cubinet merge`"));
}

TEST_F(Sharding, NothingButMergeTakesAShard) {
  const std::string part = shard(1, 2);
  for (const Arguments& command : std::vector<Arguments>{
           {"check", part, "--gpu", "A100"},
           {"inspect", part},
           {"diff", part, part},
           {"extract", part, "-o", "images"},
           {"embed", part, "--name", "ops", "--source", "ops.c", "--header", "ops.h"}}) {
    const Outcome outcome = cubinet(command);
    EXPECT_NE(outcome.status, 0) << command[0];
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("shard 1 of 2")) << command[0];
  }
  cubinet_bundle* bundle = nullptr;
  EXPECT_NE(cubinet_bundle_open_file(path(part).c_str(), &bundle), CUBINET_OK);
  EXPECT_THAT(cubinet_last_error(), AllOf(HasSubstr("shard 1 of 2"), HasSubstr("cubinet merge")));
}

TEST_F(Sharding, RefusesAMissingOrRepeatedShard) {
  shards(4);
  expect_refusal({"1-of-4", "2-of-4", "3-of-4"}, "CB0601", "shard 4 of 4 is missing");
  expect_refusal({"2-of-4"}, "CB0601", "shards 1, 3 and 4 of 4 are missing");
  expect_refusal({"1-of-4", "2-of-4", "3-of-4", "4-of-4", "2-of-4"}, "CB0601", "both shard 2 of 4");
  expect_refusal({"1-of-4", shard(2, 2)}, "CB0602", "the number of shards");
  EXPECT_EQ(
      JsonValue::parse(merge({"2-of-4", "--json"}).out)["diagnostics"].items()[0]["code"].text(),
      "CB0601");
}

TEST_F(Sharding, RefusesShardsWithOtherFlagsFleetToolkitOrMode) {
  const std::string first = shard(1, 2);
  expect_refusal({first, shard(2, 2, {"--gpu", "T4"})}, "CB0602", "the fleet");
  expect_refusal({first, shard(2, 2, {"--nvcc", nvcc("12.4")})}, "CB0602", "the toolkit");
  expect_refusal({first, shard(2, 2, {"--mode", "fast"})}, "CB0602", "the mode");
  environment["NVCC_APPEND_FLAGS"] = "--use_fast_math";
  expect_refusal({first, shard(2, 2)}, "CB0602", "the flags of `k.cu`");
}

TEST_F(Sharding, RefusesAChangedHeaderThatOnlyOneShardsCompileReads) {
  checkout["a.cu"] = "#include <outer.h>\n" + kernel_storing("VALUE");
  checkout["include/outer.h"] = "#include \"detail/inner.h\"\n";
  checkout["include/detail/inner.h"] = "#define VALUE 1\n";
  arguments = {"a.cu", "k.cu", "--gpu", "A100", "--ptx", "none", "--", no_runtime, "-Iinclude"};
  const std::string first = shard(1, 2);
  checkout["include/detail/inner.h"] = "#define VALUE 2\n";
  expect_refusal({first, shard(2, 2)}, "CB0602", "the text or the headers of `a.cu`");
}

TEST_F(Sharding, RefusesAChangedHeaderThatOnlyAFlagNames) {
  checkout["k.cu"] = "#include CONFIG\n" + kernel_storing("VALUE");
  checkout["config.h"] = "#define VALUE 1\n";
  arguments = arguments + Arguments{"-DCONFIG=<config.h>", "-I."};
  const std::string first = shard(1, 2);
  checkout["config.h"] = "#define VALUE 2\n";
  expect_refusal({first, shard(2, 2)}, "CB0602", "the text of `config.h`");
}

TEST_F(Sharding, RefusesParametersThatDisagreeBetweenShards) {
  checkout["k.cu"] = R"(struct Args { char bytes[__CUDA_ARCH__ / 100]; };
extern "C" __attribute__((global)) void k(Args) {})";
  expect_refusal(shards(2), "CB0405", "`k.cu` for sm_90 takes (9) bytes");
}

TEST_F(Sharding, RefusesLaunchNeedsForAKernelThatNoShardHas) {
  configure("[[module]]\nsource = \"k.cu\"\nkernels.absent.block = [64, 1, 1]\n");
  expect_refusal(shards(2), "CB0406", "`k.cu` has no kernel `absent`");
}

TEST_F(Sharding, RefusesADamagedShardAndMisuse) {
  const Arguments inputs = shards(2);
  EXPECT_THAT(merge(inputs + Arguments{"--header", "ops.h"}).err, HasSubstr("holds no scan"));
  EXPECT_THAT(cubinet(Arguments{"merge", "-o", inputs[0]} + inputs).err, HasSubstr("overwritten"));
  fs::create_directory_symlink(".", path("link"));
  EXPECT_THAT(merge(inputs + Arguments{"--header", "link/ops.cubinet"}).err, HasSubstr("one file"));
  std::string bytes = read(inputs[1]);
  bytes[bytes.size() - 20] ^= 1;
  write(inputs[1], bytes);
  EXPECT_THAT(merge(inputs), ExitsWith(2));
  EXPECT_FALSE(fs::exists(path("ops.cubinet")));
}

}  // namespace
}  // namespace cubinet::test
