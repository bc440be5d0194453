// Wheels, read back by Python's own libraries and installed by pip.
#include "pruning.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

constexpr const char* wheel = "attn-1.0-py3-none-any.whl";

class Wheels : public Prune {
 protected:
  void SetUp() override {
    build("src/attn/_C.so", objects({"skips_a100", "from_ampere"}));
    link("src/attn.libs/libcublas-5f3a9c01.so.12", {"general"});
    write("src/attn/__init__.py", "import ctypes\nctypes.CDLL(__path__[0] + '/_C.so')\n");
    write("src/attn/d\xc3\xa9j\xc3\xa0, \"vu\".txt", "text");
    write("src/attn/e\xcc\x81.txt", "an accent as macOS writes it");
    write("src/attn-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: attn\nVersion: 1.0\n");
    write("src/attn-1.0.dist-info/WHEEL",
          "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n");
    write("src/attn-1.0.dist-info/RECORD", "");
    pack();
  }

  void pack() const {
    must_run({"python3", "-c", "import shutil; shutil.make_archive('packed', 'zip', 'src')"});
    fs::rename(path("packed.zip"), path(wheel));
  }

  // Prints each member's mode, and fails unless the RECORD is right and PyPI would take the
  // archive.
  std::string validate(const std::string& file) const {
    return must_run({"python3", "-c", R"(
import base64, csv, hashlib, io, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
own = "attn-1.0.dist-info/RECORD"
record = {row[0]: row[1:] for row in csv.reader(io.TextIOWrapper(wheel.open(own), "utf-8"))}
for member in wheel.infolist():
    assert member.flag_bits & 8 == 0, "it has a data descriptor"
    print(member.filename, oct(member.external_attr >> 16), member.date_time)
    if member.is_dir():
        continue
    data = wheel.read(member)
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    expected = ["", ""] if member.filename == own else ["sha256=" + digest, str(len(data))]
    assert record.pop(member.filename) == expected, member.filename
assert not record)",
                     file},
                    {{"PYTHONUTF8", "1"}});
  }
};

TEST_F(Wheels, HasARightRecordAndInstallsAndImports) {
  const Outcome outcome = prune({wheel, "--gpu", "H100", "-o", "dist"});
  ASSERT_THAT(outcome, ExitsWith(0));
  const std::string pruned = std::string("dist/") + wheel;
  EXPECT_THAT(validate(pruned), HasSubstr("attn/_C.so 0o100755"));
  EXPECT_LT(size_of(pruned), size_of(wheel));

  must_run({"pip3", "install", "-q", "--no-index", "--target", "site", pruned});
  EXPECT_TRUE(must_run({"python3", "-c", "import attn"}, {{"PYTHONPATH", "site"}}) ==
              registered(build("expected.so", nvpruned({"skips_a100", "from_ampere"}))));
  EXPECT_TRUE(read("site/attn.libs/libcublas-5f3a9c01.so.12") ==
              read("src/attn.libs/libcublas-5f3a9c01.so.12"));
  EXPECT_THAT(outcome.err, HasSubstr("left 1 file of NVIDIA's alone"));
}

TEST_F(Wheels, IsTheSameWhateverTheTimeZoneLocaleOrJobs) {
  must_prune({wheel, "--gpu", "H100@570", "-o", "a.whl"});
  ASSERT_THAT(prune({wheel, "--gpu", "H100@570", "-o", "b.whl"},
                    {{"TZ", "Asia/Tokyo"}, {"LC_ALL", "C"}, {"CUBINET_JOBS", "1"}}),
              ExitsWith(0));
  EXPECT_TRUE(read("a.whl") == read("b.whl"));
}

TEST_F(Wheels, EachPoolGetsOneUnderTheSameName) {
  write("fleet.toml", "[pools]\n'a/b' = { gpu = 'A10' }\nserving = { gpu = 'H100' }\n");
  must_prune({wheel, "--fleet", "fleet.toml", "--per-pool", "-o", "dist"});
  ASSERT_THAT(names_in("dist"), ElementsAre("a_b", "serving"));
  validate(std::string("dist/a_b/") + wheel);
  EXPECT_EQ(verdict(std::string("dist/a_b/") + wheel, "A10"), "native");
  EXPECT_EQ(verdict(std::string("dist/serving/") + wheel, "H100"), "native");
  EXPECT_NE(verdict(std::string("dist/serving/") + wheel, "A10"), "native");
}

TEST_F(Wheels, InAFolderItIsPrunedAndItsSignatureIsDropped) {
  write("src/attn-1.0.dist-info/RECORD.jws", "{}");
  pack();
  write(fs::path("house") / wheel, read(wheel));
  EXPECT_THAT(prune({"house", "--gpu", "H100", "--in-place"}).err,
              HasSubstr("RECORD.jws` is left out"));
  EXPECT_THAT(validate(std::string("house/") + wheel), Not(HasSubstr("jws")));
}

TEST_F(Wheels, AMemberCanBeExcludedByItsPath) {
  must_prune({wheel, "--gpu", "H100", "--exclude", "attn/_C.so", "-o", "same.whl"});
  EXPECT_TRUE(read("same.whl") == read(wheel));
}

TEST_F(Wheels, AnOldRecordThatIsWrongGetsAWarning) {
  must_prune({wheel, "--gpu", "H100", "--gpu", "A100", "-o", "right.whl"});
  EXPECT_THAT(prune({"right.whl", "--gpu", "H100", "-o", "out.whl"}).err, Not(HasSubstr("RECORD")));
  write("src/attn-1.0.dist-info/RECORD", "attn/__init__.py,sha256=other,1\n");
  pack();
  EXPECT_THAT(prune({wheel, "--gpu", "H100", "-o", "out.whl"}).err,
              HasSubstr("RECORD is wrong about `attn/__init__.py`"));
}

TEST_F(Wheels, OneThatCannotBeCopiedFaithfullyIsRefused) {
  for (const auto& [change, words] :
       {std::pair("for i in range(65535): z.writestr(str(i), '')", "more than 65534 members"),
        {"z.writestr('b', 'b', zipfile.ZIP_BZIP2)", "other than deflate"}}) {
    write("odd.whl", read(wheel));
    must_run({"python3", "-c",
              fmt::format("import zipfile\nz = zipfile.ZipFile('odd.whl', 'a')\n{}\nz.close()",
                          change)});
    EXPECT_THAT(prune({"odd.whl", "--gpu", "H100", "-o", "out.whl"}).err, HasSubstr(words));
  }
}

TEST_F(Wheels, WithNothingToDropItIsCopiedAsItIs) {
  must_prune({wheel, "--arch", "75;80;86;90", "-o", "same.whl"});
  EXPECT_TRUE(read("same.whl") == read(wheel));
}

TEST_F(Wheels, OneThatIsDamagedOrHasNoRecordIsRefused) {
  const std::string whole = read(wheel);
  write("cut.whl", whole.substr(0, whole.size() - 30));
  std::string changed = whole;
  changed[whole.find("attn/_C.so") + 2000] ^= 1;
  write("changed.whl", changed);
  fs::remove(path("src/attn-1.0.dist-info/RECORD"));
  pack();
  for (const char* input : {"cut.whl", "changed.whl", wheel}) {
    const Outcome outcome = prune({input, "--gpu", "H100", "-o", "out.whl"});
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr("is cut short or damaged"));
  }
  EXPECT_FALSE(path_exists(path("out.whl")));
}

}  // namespace
}  // namespace cubinet::test
