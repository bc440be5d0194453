// Opening bundles and finding kernels.
#include <sys/stat.h>

#include "fixture.h"
#include "util/files.h"

namespace cubinet::test {
namespace {

class Opening : public Runtime {
 protected:
  cubinet_status open_file(const fs::path& path) {
    cubinet_bundle_close(bundle);
    return cubinet_bundle_open_file(path.c_str(), &bundle);
  }
  cubinet_status open_memory(std::string_view view) {
    cubinet_bundle_close(bundle);
    return cubinet_bundle_open_memory(view.data(), view.size(), &bundle);
  }
  cubinet_status open_copy(std::string_view content) {
    write_file(copy, content, AtomicFile::Durability::quick);
    return open_file(copy);
  }
  void damage_every_image() {
    for (size_t at = ops_cubinet.head_size; at < bytes.size(); at += 64) bytes[at] ^= 1;
  }

  std::string bytes = read_file(OPS_BUNDLE);
  TemporaryDirectory folder;
  fs::path copy = folder / "ops.cubinet";
};

TEST_F(Opening, NeedsNoDriverFromAFileMemoryOrTheProgram) {
  EXPECT_NE(kernel("scale"), nullptr);
  ASSERT_THAT(open_file(OPS_BUNDLE), Succeeds());
  EXPECT_NE(kernel("scale"), nullptr);
  ASSERT_THAT(open_memory(bytes), Succeeds());
  EXPECT_STREQ(cubinet_bundle_name(bundle), "ops");
  EXPECT_EQ(sim::total_calls(), 0);
}

TEST_F(Opening, AFileStillLoadsAfterItIsReplacedByRenaming) {
  ASSERT_THAT(open_copy(bytes), Succeeds());
  write_file(copy, "something else");
  EXPECT_THAT(launch_count(), Succeeds());
}

TEST_F(Opening, AFileCutWhileOpenIsAnErrorAndNotASignal) {
  ASSERT_THAT(open_copy(bytes), Succeeds());
  fs::resize_file(copy, 0);
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_BAD_BUNDLE, says("ops.cubinet", "checksum")));
}

TEST_F(Opening, MemoryNeedsNoAlignment) {
  bytes.insert(0, " ");
  ASSERT_THAT(open_memory(std::string_view(bytes).substr(1)), Succeeds());
  EXPECT_THAT(launch_count(), Succeeds());
}

TEST_F(Opening, SaysWhyAPathIsNoBundle) {
  EXPECT_THAT(open_file(folder / "absent"),
              FailsWith(CUBINET_ERROR_FILE, says("absent", "No such file")));
  EXPECT_EQ(bundle, nullptr);
  EXPECT_THAT(open_file(folder.path()), FailsWith(CUBINET_ERROR_FILE, says("not a regular file")));
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(open_file(folder / "pipe"),
              FailsWith(CUBINET_ERROR_FILE, says("not a regular file")));
  EXPECT_THAT(open_copy("#!/bin/sh"), FailsWith(CUBINET_ERROR_BAD_BUNDLE, says("does not start")));
}

TEST_F(Opening, RefusesABundleCutAnywhere) {
  for (size_t size = 0; size < bytes.size(); size += 1 + size / 4) {
    const std::string cut = bytes.substr(0, size);
    EXPECT_EQ(open_copy(cut), CUBINET_ERROR_BAD_BUNDLE) << size;
    EXPECT_EQ(open_memory(cut), CUBINET_ERROR_BAD_BUNDLE) << size;
  }
}

TEST_F(Opening, ANewerFormatHasItsOwnStatus) {
  bytes[16] = 99;
  EXPECT_THAT(open_memory(bytes), FailsWith(CUBINET_ERROR_NEWER_BUNDLE, says("upgrade cubinet")));
}

TEST_F(Opening, AnAlteredImageNeverReachesTheDriver) {
  damage_every_image();
  ASSERT_THAT(open_memory(bytes), Succeeds());
  EXPECT_THAT(load("scale"), FailsWith(CUBINET_ERROR_BAD_BUNDLE, says("sm_80", "checksum")));
  EXPECT_EQ(sim::calls("cuLibraryLoadData"), 0);
}

TEST_F(Opening, ClosingUnloadsWhatWasLoaded) {
  ASSERT_THAT(load("scale"), Succeeds());
  ASSERT_THAT(cubinet_kernel_load(tiles(), nullptr, nullptr), Succeeds());
  cubinet_bundle_close(std::exchange(bundle, nullptr));
  EXPECT_EQ(sim::calls("cuLibraryUnload"), 2);
}

class Names : public Runtime {
 protected:
  cubinet_status find(const char* name, const char* module = nullptr) {
    cubinet_kernel* found = nullptr;
    return cubinet_bundle_find_kernel(bundle, module, name, &found);
  }
};

TEST_F(Names, ASymbolAndACppNameGiveTheSameKernel) {
  cubinet_kernel* fill = kernel("ops::fill<float>");
  EXPECT_STREQ(cubinet_kernel_symbol(fill), "_ZN3ops4fillIfEEvPT_");
  EXPECT_STREQ(cubinet_kernel_module(fill), "basics");
  EXPECT_EQ(kernel("_ZN3ops4fillIfEEvPT_", "basics"), fill);
}

TEST_F(Names, AnAmbiguousNameListsWhatItFits) {
  EXPECT_THAT(find("twice"),
              FailsWith(CUBINET_ERROR_AMBIGUOUS,
                        AllOf(says("_Z5twicePi", "_Z5twicePf"), Not(says("scale")))));
  EXPECT_THAT(find("tiles"), FailsWith(CUBINET_ERROR_AMBIGUOUS, says("`tiled`", "`hopper`")));
}

TEST_F(Names, AnUnknownNameListsWhatExists) {
  EXPECT_THAT(find("fill"), FailsWith(CUBINET_ERROR_NOT_FOUND, says("`ops::fill<float>`")));
  EXPECT_THAT(find("scale", "tiled"), FailsWith(CUBINET_ERROR_NOT_FOUND, says("`tiles`")));
  EXPECT_THAT(find("scale", "basic"), FailsWith(CUBINET_ERROR_NOT_FOUND, says("`basics`")));
}

TEST_F(Names, AnOptionalModuleThatNoPoolCouldUseIsADeclaredGap) {
  EXPECT_THAT(find("tiles", "unbuilt"), FailsWith(CUBINET_ERROR_DECLARED_GAP, says("on purpose")));
}

TEST_F(Names, StayTextInMessages) {
  EXPECT_THAT(find("%s\x1b[2J\n\xc2\x9b é"),
              FailsWith(CUBINET_ERROR_NOT_FOUND, says(R"(`%s\x1b[2J\x0a\x9b é`)")));
}

TEST_F(Names, EachKernelIsListedOnce) {
  std::vector<std::string> names;
  while (const cubinet_kernel* each = cubinet_bundle_kernel(bundle, names.size()))
    names.emplace_back(cubinet_kernel_name(each));
  EXPECT_THAT(names, testing::UnorderedElementsAre("scale", "count", "staged", "twice", "twice",
                                                   "ops::fill<float>", "only_in_sm_80", "paired",
                                                   "everywhere", "tiles", "tiles"));
}

}  // namespace
}  // namespace cubinet::test
