// The fuzzers' entry points, on the seeds and on a fixed series of changes to them.
#include <random>

#include "fuzz/entry_points.h"
#include "fuzz/sealing.h"
#include "harness/workspace.h"

namespace cubinet::test {
namespace {

struct Parser {
  const char* name;
  bool (*entry_point)(std::string_view);
};

void PrintTo(const Parser& parser, std::ostream* stream) { *stream << parser.name; }

std::vector<fs::path> seeds_of(const fs::path& parser) {
  return list_folder(built_path("tests/fuzz/seeds" / parser));
}

// Changes that move nothing come first, since a binary seldom survives the others.
void mutate(std::string& bytes, std::mt19937& random) {
  if (bytes.empty()) return;
  const size_t at = random() % bytes.size();
  const std::string piece = bytes.substr(random() % bytes.size(), 1 + random() % 16);
  switch (random() % 8) {
    case 0:
    case 1:
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
      break;
    case 2:
      bytes[at] = static_cast<char>(random());
      break;
    case 3:
      bytes.replace(at, piece.size(), piece.size(), random() % 2 == 0 ? '\0' : '\xff');
      break;
    case 4:
      bytes.replace(at, piece.size(), piece);
      break;
    case 5:
      bytes.insert(at, piece);
      break;
    case 6:
      bytes.erase(at, piece.size());
      break;
    default:
      bytes.resize(at);
  }
}

class Property : public testing::TestWithParam<Parser> {
 protected:
  static bool accepts(std::string_view bytes) {
    return GetParam().entry_point(fuzz::Exact(bytes).view());
  }

  const std::vector<fs::path> seeds = seeds_of(GetParam().name);
};

TEST_P(Property, EverySeedIsAccepted) {
  ASSERT_GE(seeds.size(), 3);
  for (const fs::path& seed : seeds) EXPECT_TRUE(accepts(read_file(seed))) << seed;
}

TEST_P(Property, AChangedSeedIsAcceptedOrCleanlyRefused) {
  constexpr int rounds = 500;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    const fs::path& seed = seeds.at(round % seeds.size());
    std::string bytes = read_file(seed);
    for (int change = 0; change <= round % 3; ++change) mutate(bytes, random);
    ASSERT_NO_THROW(accepted += accepts(bytes) ? 1 : 0) << seed << " in round " << round;
  }
  // Otherwise the changes stop at a checksum, or reach nothing that is read.
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, rounds);
}

INSTANTIATE_TEST_SUITE_P(Parsers, Property,
                         testing::Values(Parser{"elf", fuzz::elf}, Parser{"fatbin", fuzz::fatbin},
                                         Parser{"cubin", fuzz::cubin}, Parser{"ptx", fuzz::ptx},
                                         Parser{"tileir", fuzz::tileir},
                                         Parser{"bundle", fuzz::bundle}, Parser{"plan", fuzz::plan},
                                         Parser{"slicer", fuzz::slicer},
                                         Parser{"splicer", fuzz::splicer},
                                         Parser{"bitcode", fuzz::bitcode},
                                         Parser{"rewriter", fuzz::rewriter},
                                         Parser{"architectures", fuzz::architectures}));

TEST(Sealing, LeavesASoundBundleAsItIs) {
  for (const fs::path& seed : seeds_of("bundle"))
    EXPECT_TRUE(fuzz::seal_bundle(read_file(seed)) == read_file(seed)) << seed;
}

TEST(Sealing, GetsALongerManifestAndAChangedImagePastTheChecksums) {
  std::string bundle = read_file(built_path("tests/fuzz/seeds/bundle/plain.standard"));
  bundle.insert(bundle.find("training"), "more ");
  ++bundle.at(bundle.rfind(".debug_frame"));
  EXPECT_TRUE(fuzz::bundle(bundle));
}

}  // namespace
}  // namespace cubinet::test
