// A cut or corrupt file never passes and never crashes.
#include <fmt/core.h>

#include <random>

#include "audit/read/inputs.h"
#include "audit/report/inspect.h"
#include "audit/report/results.h"
#include "fixture.h"
#include "formats/elf.h"
#include "formats/fatbin.h"

namespace cubinet::test {
namespace {

class Damage : public Audit {
 protected:
  // Goes as far as the reports, which must cope with whatever was read.
  bool passes(std::string_view bytes) const {
    write_file(path("input"), bytes, AtomicFile::Durability::quick);
    const std::vector<fleet::Pool> pools{{.name = "a", .sm = 80}};
    const audit::Inventory inventory =
        audit::read_inventory({path("input")}, {audit::Detail::verdicts, audit::devices_of(pools)});
    const audit::CheckResult result =
        cubinet::audit::check(inventory, pools, {.allowed = {Verdict::native, Verdict::jit}});
    EXPECT_THAT(to_terminal(check_report(result, audit::Length::complete), false), Not(IsEmpty()));
    audit::inspect_text(inventory, {.modules = true}, false);
    return !inventory.files.empty() && result.status == Exit::fine;
  }

  // Two objects, so that a cut can leave one whole.
  std::string packed(const Arguments& command) const {
    copy("plain.o", "a.o");
    copy("plain.o", "b.o");
    fs::remove(path("out.x"));
    Arguments full = command;
    full.insert(full.end(), {"out.x", "a.o", "b.o"});
    must_run(full);
    return read("out.x");
  }

  void expect_no_cut_passes(const std::string& whole, size_t step) const {
    ASSERT_TRUE(passes(whole));
    for (size_t size = 0; size < whole.size(); size += step)
      ASSERT_FALSE(passes(whole.substr(0, size))) << size << " of " << whole.size() << " bytes";
  }
};

TEST_F(Damage, NoCutOfABinaryPasses) {
  for (const std::string& file :
       {sample("plain.o"), sample("plain.fatbin"), sample("plain.cubin"), sample("same-major.so"),
        sample("concat_two.fatbin"), sample("tiles.fatbin")}) {
    SCOPED_TRACE(file);
    expect_no_cut_passes(read_file(file), 127);
  }
  expect_no_cut_passes(read_file(OPS_BUNDLE), 1021);
}

TEST_F(Damage, NoCutOfAnArchivePasses) {
  for (const Arguments& command : std::vector<Arguments>{
           {"zip", "-q"}, {"tar", "czf"}, {"tar", "--zstd", "-cf"}, {"tar", "cJf"}}) {
    SCOPED_TRACE(command[1]);
    expect_no_cut_passes(packed(command), 131);
  }
}

TEST_F(Damage, ACutBetweenTwoMembersIsNoticed) {
  const std::string tar = packed({"tar", "-b1", "-cf"});
  expect_no_cut_passes(tar.substr(0, tar.size() - 512), 512);
  const std::string ar = packed({"ar", "rcs"});
  ASSERT_TRUE(passes(ar));
  EXPECT_FALSE(passes(ar.substr(0, ar.rfind("b.o/"))));
}

TEST_F(Damage, PtxCutInsideAKernelDoesNotPass) {
  const std::string ptx = read_file(sample("plain.ptx"));
  ASSERT_TRUE(passes(ptx));
  for (size_t size = ptx.find(".entry") + 6; size < ptx.rfind('}'); size += 7)
    ASSERT_FALSE(passes(ptx.substr(0, size))) << size;
}

TEST_F(Damage, AnArchivesChecksumIsVerified) {
  std::string gzip = packed({"tar", "czf"});
  ++gzip[gzip.size() - 6];
  EXPECT_FALSE(passes(gzip));
  std::string zip = packed({"zip", "-q0"});
  ++zip[zip.find("GCC: ")];
  EXPECT_FALSE(passes(zip));
}

TEST_F(Damage, AFatbinThatWasWipedIsMissed) {
  std::string library = read_file(sample("one-object-lacks-the-gpu.so"));
  const formats::Bytes last =
      formats::read_fatbins(formats::Elf(library).find_section(".nv_fatbin")->bytes).back().bytes;
  std::fill_n(library.data() + formats::Bytes(library).offset_of(last), last.size(), '\0');
  EXPECT_FALSE(passes(library));
}

TEST_F(Damage, AnImageThatWillNotExpandDoesNotPass) {
  std::string library = read_file(sample("compression-known.so"));
  ASSERT_TRUE(passes(library));
  library[library.rfind("\x28\xb5\x2f\xfd") + 1] = 0;
  EXPECT_FALSE(passes(library));
}

TEST_F(Damage, ChangedBytesNeverCrashAReader) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat
  for (const std::string& whole :
       {read_file(sample("plain.o")), read_file(sample("plain.ptx")),
        read_file(sample("bodies_12.0.fatbin")), read_file(sample("resources_13.0.fatbin")),
        read_file(sample("concat_ptx.fatbin")), read_file(sample("tiles.tilebc")),
        packed({"ar", "rcs"})}) {
    for (int round = 0; round < 200; ++round) {
      std::string changed = whole;
      for (size_t i = 0; i <= whole.size() / 1000; ++i)
        changed[random() % changed.size()] = static_cast<char>(round % 2 == 0 ? random() : 0xff);
      ASSERT_NO_THROW(passes(changed)) << round;
    }
  }
}

}  // namespace
}  // namespace cubinet::test
