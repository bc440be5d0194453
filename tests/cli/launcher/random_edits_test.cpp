// Long runs of random changes, after each of which the launcher must agree with nvcc.

#include <random>

#include "cli/launcher/staleness.h"

namespace cubinet::test {
namespace {

class RandomEdits : public Staleness, public testing::WithParamInterface<const char*> {
 protected:
  int pick(int count) { return static_cast<int>(random_() % count); }
  std::string number() { return std::to_string(pick(3)); }

  // Each part has few states, so that earlier ones come back and hit.
  void edit(int part) {
    const fs::path header = fs::path(std::string(1, "abc"[pick(3)])) / "lib/value.h";
    switch (part) {
      case 0:
        write("k.cu", std::string(pick(2), '\n') +
                          "#define DEVICE __attribute__((device))\n"
                          "#include <lib/value.h>\n#include \"pick.h\"\n#include \"target.h\"\n"
                          "int on_host() { return " +
                          number() + "; }\n" +
                          kernel_storing("VALUE + FLAG * *p + choose(ns::Tag()) * TARGET + "
                                         "Trait<char>::value + __LINE__"));
        return;
      case 1:
        define(header, pick(3));
        return;
      case 2:
        if (*header.begin() != "c") fs::remove(path(header));
        return;
      case 3:
        write(
            "pick.h",
            "template <class T> DEVICE int choose(T) { return 7; }\n"
            "template <class T> struct Trait { enum { value = 1 }; };\nnamespace ns { struct Tag "
            "{}; }\n" +
                std::string(
                    pick(2) == 0 ? "" : "namespace ns { DEVICE int choose(Tag) { return 9; } }\n") +
                (pick(2) == 0 ? "" : "template <> struct Trait<char> { enum { value = 50 }; };\n"));
        return;
      case 4:
        write("target.h", "#if __CUDA_ARCH__ == 860\n#define TARGET " + number() +
                              "\n#else\n#define TARGET 1\n#endif\n");
        return;
      default:
        arguments = {"-fatbin",
                     no_runtime,
                     "k.cu",
                     "-Ia",
                     "-Ib",
                     "-Ic",
                     "-DFLAG=" + std::to_string(pick(2)),
                     "-gencode=arch=compute_80,code=sm_80"};
        if (pick(3) != 0) arguments.emplace_back("-gencode=arch=compute_86,code=sm_86");
    }
  }

  static constexpr int parts = 6;

 private:
  std::mt19937 random_{20260101};  // NOLINT(bugprone-random-generator-seed): a failure must repeat
};
INSTANTIATE_TEST_SUITE_P(Launcher, RandomEdits, testing::Values("exact", "fast"));

TEST_P(RandomEdits, AlwaysMatchUncachedNvcc) {
  environment["CUBINET_MODE"] = GetParam();
  define("c/lib/value.h", 0);
  for (int part = 0; part < parts; ++part) edit(part);
  for (int step = 0; step < 40 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    edit(pick(parts));
    EXPECT_THAT(expect_as_nvcc(arguments), testing::AnyOf(Way::direct_hit, Way::staged));
  }
  EXPECT_GT(count("direct hits"), 0);
  EXPECT_GT(count("stage hit: ptxas"), 0);
  EXPECT_EQ(count("fast mode: headers replayed") > 0, GetParam() == std::string_view("fast"));
}

// Changes that leave the sources' text alone, or that reach the code by a side door.
class RandomSurroundings : public RandomEdits {
 protected:
  RandomSurroundings() {
    write("k.cu",
          "#define HAS(name) __has_include(name)\n#include \"a/once.h\"\n"
          "#include \"b/once.h\"\n#include <site.h>\n"
          "#if HAS(TUNING)\n#include TUNING\n#else\n#define TUNED 0\n#endif\n" +
              kernel_storing("__COUNTER__ + 10 * TUNED + 100 * SITE + 1000 * SPECS + "
                             "__FILE__[*p]"));
    for (const std::string site : {"0", "1", "2"})
      write("site" + site + "/site.h", "#define SITE " + site + '\n');
    write("a/once.h", once("0"));
    environment["LIBRARY_PATH"] = path("lib");
  }

  // Each reading of it moves __COUNTER__ on.
  static std::string once(const std::string& comment) {
    return "#pragma once\n#if __COUNTER__\n#endif\n// " + comment + '\n';
  }

  void change_second_header() {
    fs::create_directories(path("b"));
    fs::remove(path("b/once.h"));
    const Arguments commands[] = {{"ln", "a/once.h", "b/once.h"},
                                  {"ln", "-s", "../a/once.h", "b/once.h"},
                                  {"cp", "-p", "a/once.h", "b/once.h"}};
    if (const int way = pick(5); way < 3) {
      must_run(commands[way]);
    } else {
      write("b/once.h", once(std::to_string(way - 3)));
      must_run({"touch", "-d", "2001-01-01", "b/once.h"});
    }
  }

  void change(int part) {
    if (part == 0) change_second_header();
    if (part == 1 && !fs::remove(path("tuning"))) write("tuning", "#define TUNED 1\n");
    if (part == 2) {
      const std::string site = path("site" + number());
      compiler = write_script("wrapper/nvcc", "export CPATH=" + shell_quote(site) + "\nexec " +
                                                  shell_quote(nvcc().native()) + " \"$@\"");
    }
    if (part == 3 && !fs::remove(path("lib/specs"))) write_specs("lib/specs", "-USPECS -DSPECS=1");
    if (part == 4)
      arguments = {
          "-ptx",
          no_runtime,
          path("k.cu"),
          R"(-DTUNING=\"tuning\")",
          "-DSPECS=0",
          "-Xcompiler=-ffile-prefix-map=" + path("").string() + "=/" + std::to_string(pick(2))};
  }
};
INSTANTIATE_TEST_SUITE_P(Launcher, RandomSurroundings, testing::Values("exact", "fast"));

TEST_P(RandomSurroundings, AlwaysMatchUncachedNvcc) {
  constexpr int kinds = 5;
  environment["CUBINET_MODE"] = GetParam();
  for (int part = 0; part < kinds; ++part) change(part);
  for (int step = 0; step < 30 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    change(pick(2) == 0 ? 0 : pick(kinds));
    EXPECT_THAT(expect_as_nvcc(arguments), testing::AnyOf(Way::direct_hit, Way::staged));
  }
  EXPECT_GT(count("direct hits"), 0);
}

}  // namespace
}  // namespace cubinet::test
