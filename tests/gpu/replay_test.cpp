// The simulated driver against the records in records/. To see where it is wrong about a machine,
// put that machine's record there.
#include "kit_folder.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Recorded : public KitFolder, public testing::WithParamInterface<std::string> {};

TEST_P(Recorded, GivesTheSameAnswersWhenItIsReplayed) {
  use_simulated_kit();
  expect_replays(source_path("tests/gpu/records") / GetParam());
}

std::vector<std::string> record_names() {
  std::vector<std::string> names;
  for (const fs::path& file : list_folder(source_path("tests/gpu/records")))
    if (file.extension() == ".json") names.push_back(file.filename());
  return names;
}

INSTANTIATE_TEST_SUITE_P(Machine, Recorded, testing::ValuesIn(record_names()));

using Replay = KitFolder;

TEST_F(Replay, OnlyARecordFromTheSimulatorIsNamedAsOne) {
  for (const std::string& name : record_names())
    EXPECT_EQ(parse_json(read_file(source_path("tests/gpu/records") / name)).at("simulated"),
              name.starts_with("simulated-"))
        << name;
}

TEST_F(Replay, ShowsTheRecordedMachineToAnyProgram) {
  const Outcome doctor = cubinet(
      {"doctor"}, {{"LD_LIBRARY_PATH", built_path("tests/simulator/driver")},
                   {"CUBINET_SIM_RECORD", source_path("tests/gpu/records/simulated-unlike.json")}});
  EXPECT_THAT(doctor.out, AllOf(HasSubstr("Simulated GPU (sm_90)"),
                                HasSubstr("Simulated GPU (sm_86)"), HasSubstr("12.8")));
}

TEST_F(Replay, SaysWhatIsWrongWithARecord) {
  const auto complaint = [&](const fs::path& file) {
    const Outcome outcome =
        run({built_path("bin/simulated_questions"), "machine"}, {{"CUBINET_SIM_RECORD", file}});
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr("cannot replay `" + file.string() + '`'));
    return outcome.err;
  };
  const std::string good = read_file(source_path("tests/gpu/records/simulated-unlike.json"));
  const auto with = [&](const char* place, const Json& value) {
    Json record = parse_json(good);
    record[Json::json_pointer(place)] = value;
    return complaint(write("bad.json", to_text(record)));
  };
  EXPECT_THAT(complaint("absent.json"), HasSubstr("cannot be opened"));
  EXPECT_THAT(complaint(write("cut.json", good.substr(0, 500))), HasSubstr("parse error"));
  EXPECT_THAT(complaint(write("other.json", "{}")), HasSubstr("'format' not found"));
  EXPECT_THAT(with("/format", 2), HasSubstr("format 2, and this release reads up to format 1"));
  EXPECT_THAT(with("/driver", nullptr), HasSubstr("found no driver"));
  EXPECT_THAT(with("/devices/0/sm", "9.0"), HasSubstr("must be number"));
  EXPECT_THAT(with("/devices/0/sm", -1), HasSubstr("out of range"));
  EXPECT_THAT(with("/devices/0/attributes/warp", 32), HasSubstr("`warp` is not a number"));
  EXPECT_THAT(with("/answers/after-fork/answer", "error x"), HasSubstr("no error's number"));
}

}  // namespace
}  // namespace cubinet::test
