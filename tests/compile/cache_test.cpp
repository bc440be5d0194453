// The store, and the snapshots that decide whether an entry still holds.

#include <fcntl.h>
#include <sys/file.h>

#include <thread>

#include "compile/cache/header_names.h"
#include "compile/cache/record.h"
#include "compile/cache/snapshot.h"
#include "harness/workspace.h"

namespace cubinet::test {
namespace {

using testing::UnorderedElementsAre;

TEST(PortablePaths, MoveOnlyWholePathsUnderTheBase) {
  const PortablePaths here("/src/");
  EXPECT_EQ(PortablePaths("/new").to_local(
                here.to_portable("-I/src/a /src /src2/a /usr/src/a ../src '/src'")),
            "-I/new/a /new /src2/a /usr/src/a ../src '/new'");
  EXPECT_EQ(here.to_relative("-I/src/inc"), "-Iinc");
  EXPECT_EQ(here.to_relative("-I/src"), "-I.");
  EXPECT_EQ(here.to_relative("-I/usr/src/inc"), "-I/usr/src/inc");
  EXPECT_EQ(PortablePaths("/").base(), "");
  EXPECT_EQ(PortablePaths("/a\"b").base(), "");
  EXPECT_EQ(common_folder("/a/b/c", "/a/bc"), "/a");
}

TEST(HeaderNames, AreFoundWhereverASourceCouldAskForThem) {
  compile::Names names;
  EXPECT_TRUE(compile::add_header_names(
      "# include <a/b>\n#if 0\n#include_next \"c d.h\"\n#elif HAS( \\\r\n <e.h>)\n"
      "#define F <f>\n#define GREETING \"hello\"\nputs(\"g.h\");\n#",
      names));
  EXPECT_THAT(names, UnorderedElementsAre("a/b", "c d.h", "e.h", "f"));
  for (const char* text :
       {"#if __has_include(MADE(x))", "f(__TIME__);", "#embed <data>",
        "#if __has_include(UNDEFINED)", "#define APPLY F(__has_include)",
        "#define H(a, b) __has_include(b)", "#define H(x) __has_include(x)\n#if H(<linux/a.h>)",
        "#pragma GCC dependency \"a\""})
    EXPECT_FALSE(compile::add_header_names(text, names)) << text;
}

TEST(HeaderNames, AreFoundBetweenNumbersWithSeparators) {
  compile::Names names;
  EXPECT_TRUE(compile::add_header_names("#if V > 1'000 && __has_include(<a>) && V < 0x2'000 && 'b'",
                                        names));
  EXPECT_THAT(names, UnorderedElementsAre("a"));
}

TEST(HeaderNames, AreFoundThroughMacrosOfOtherFilesAndOfTheCommandLine) {
  compile::HeaderNames reader;
  reader.read("#if defined(__has_include) && OUTER(NAME)\n#define HAS_MEMBER(m) __has_##m\n");
  reader.read("#define OUTER(x) (INNER(x))\n#define INNER(y) __has_include_next(y)\n");
  reader.read(compile::directives_in(
      {"-D", "NAME=OTHER", "-DOTHER=\"a\"", "-DOTHER=<b>", "-include", "c"}));
  compile::Names names;
  EXPECT_TRUE(reader.add_to(names));
  EXPECT_THAT(names, UnorderedElementsAre("a", "b", "c"));
}

class Cache : public Workspace {
 protected:
  fs::path file_of(const Digest& entry) const {
    return cache_path() / "entries" / entry.hex().substr(0, 2) / entry.hex().substr(2);
  }
  // A time that every file so far is older than.
  static compile::FileTime settle() {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    return compile::file_time_now();
  }

  compile::Store store{cache_path(), 1'000'000};
  std::string change;
  const Digest key = digest_of("key");
  const compile::Checkout here{path("one"), PortablePaths(path("one")), store};
  const compile::Reads reads{{"a.cu", path("one/inc/b.h")}, {"early", path("one/inc")}};
};

TEST_F(Cache, ReturnsWhatWasPut) {
  EXPECT_FALSE(store.get(key));
  for (const std::string& value :
       {std::string(), std::string("a\0b", 3), std::string(100'000, 'x')}) {
    store.put(key, value);
    EXPECT_EQ(compile::Store(cache_path(), 0).get(key), value);
  }
}

TEST_F(Cache, MissesOnEveryCutOrAlteredEntryAndOnAMisplacedOne) {
  store.put(key, "the value");
  const std::string whole = read_file(file_of(key));
  for (size_t at = 0; at < whole.size(); ++at) {
    write(file_of(key), whole.substr(0, at));
    EXPECT_FALSE(store.get(key));
    write(file_of(key), std::string(whole).replace(at, 1, 1, static_cast<char>(~whole[at])));
    EXPECT_FALSE(store.get(key));
  }
  write(file_of(digest_of("other")), whole);
  EXPECT_FALSE(store.get(digest_of("other")));
}

TEST_F(Cache, AddsUpTheCountsOfSeveralUsers) {
  for (const int amount : {1, 2}) compile::Store(cache_path(), 1000).count("a reason", amount);
  EXPECT_EQ(store.counters().at("a reason"), 3);
}

TEST_F(Cache, DoesNotWaitForAnotherProcessThatIsEvicting) {
  const auto overfill = [&](const char* name) {
    compile::Store small(cache_path(), 10);
    small.put(digest_of(name), "more than ten bytes");
    small.count("compiles");
  };
  {
    const Descriptor other(open(write(cache_path() / "evicting", "").c_str(), O_RDWR | O_CLOEXEC));
    ASSERT_EQ(flock(other.get(), LOCK_EX), 0);
    overfill("first");
    EXPECT_EQ(store.counters().at("compiles"), 1);
    EXPECT_EQ(store.usage().entries, 1);
  }
  overfill("second");
  EXPECT_EQ(store.usage().entries, 0);
  EXPECT_EQ(store.counters().at("evicted entries"), 2);
  EXPECT_EQ(store.counters().at("stored bytes"), 0);
}

TEST_F(Cache, ASnapshotHoldsInACopyUntilAHeaderIsShadowedOrEdited) {
  for (const fs::path checkout : {"one", "two"}) {
    write(checkout / "a.cu", "#include <b.h>\n");
    write(checkout / "inc/b.h", "1");
  }
  const std::string snapshot = compile::take_snapshot(reads, settle(), here).value();
  const compile::Checkout copy{path("two"), PortablePaths(path("two")), store};
  EXPECT_THAT(compile::check_snapshot(snapshot, copy, change).value().sources,
              UnorderedElementsAre("a.cu", path("two/inc/b.h")));
  write("two/early/b.h", "1");
  EXPECT_FALSE(compile::check_snapshot(snapshot, copy, change));
  EXPECT_THAT(change, testing::EndsWith("early/b.h` is new on the include path"));
  EXPECT_TRUE(compile::check_snapshot(snapshot, here, change));
  write("one/inc/b.h", "2");
  EXPECT_FALSE(compile::check_snapshot(snapshot, here, change));
}

TEST_F(Cache, ASnapshotOfAnotherFormatDoesNotHold) {
  compile::RecordWriter empty;  // of no files, in the format that had no name
  for (int field = 0; field < 7; ++field) empty.add(uint64_t{0});
  EXPECT_FALSE(compile::check_snapshot(empty.bytes(), here, change));
}

TEST_F(Cache, NoSnapshotIsTakenOfAFileThatIsNewerThanTheCompileOrGone) {
  write("one/a.cu", "");
  const compile::FileTime started = settle();
  EXPECT_FALSE(compile::take_snapshot(reads, started, here));
  write("one/inc/b.h", "");
  EXPECT_FALSE(compile::take_snapshot(reads, started, here));
}

TEST_F(Cache, TheRememberedDigestOfALargeFileFollowsItsEdits) {
  for (const char letter : {'a', 'b'}) {
    const std::string bytes(600'000, letter);
    write("tool", bytes);
    settle();
    for (int call = 0; call < 2; ++call)
      EXPECT_EQ(compile::file_digest(path("tool"), store), digest_of(bytes));
  }
}

}  // namespace
}  // namespace cubinet::test
