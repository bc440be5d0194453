// A wrapper is seen through if its whole effect is known, and otherwise runs every time.

#include "cli/launcher/staleness.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;

class Wrappers : public Staleness {
 protected:
  Wrappers() {
    write("k.cu", "#include <lib/value.h>\n" + kernel_storing("VALUE"));
    define("1/lib/value.h", 1);
    define("2/lib/value.h", 2);
  }

  const std::string real_nvcc = shell_quote(nvcc().native());
  const std::string real_gcc = shell_quote(find_program("gcc").value().native());
  const Arguments to_ptx{"-ptx", no_runtime, "k.cu"};
};

TEST_F(Wrappers, OfNvccThatOnlyPassOnAreCachedWithTheirFlagsAndExports) {
  environment["REAL"] = write_script("inner/nvcc", "exec " + real_nvcc + " \"$@\"");
  compiler = write_script("outer/nvcc", R"(set -e # a comment
top="$(dirname "$0")/.."
export CPATH="$top/$SITE:$CPATH"
export NVCC_APPEND_FLAGS=-lineinfo
"${REAL}" -Xptxas=-O1 \
  "$@")");
  environment["SITE"] = "1";
  warm({});
  environment["SITE"] = "2";
  expect_new_output();
}

TEST_F(Wrappers, OfNvccThatDoMoreAreRunThemselves) {
  expects_plain_nvcc = true;
  write("site", "1");
  write("settings", "export CPATH=2");
  for (const std::string& body : {"exec " + real_nvcc + " -I$(cat site) \"$@\"",
                                  ". ./settings\nexec " + real_nvcc + " \"$@\"",
                                  real_nvcc + " -I1 \"$@\"\necho // stamp >>out"}) {
    compiler = write_script("wrapper/nvcc", body);
    EXPECT_EQ(expect_as_nvcc(to_ptx), Way::plain_nvcc);
  }
  EXPECT_THAT(read("out"), HasSubstr("// stamp"));
  EXPECT_EQ(count("plain nvcc: nvcc is a wrapper whose effect is not known"), 3);
}

TEST_F(Wrappers, OfAnyNameAreCachedOrNamedInTheLog) {
  expects_plain_nvcc = true;
  compiler = write_script("cuda-cc", "exec env CPATH=1 " + real_nvcc + " \"$@\"");
  warm({});
  write_script("cuda-cc", "true\nexec env CPATH=1 " + real_nvcc + " \"$@\"");
  environment["CUBINET_LOG"] = "info";
  const Outcome outcome = launch(to_ptx);
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, HasSubstr("cuda-cc` itself: it is not known to be nvcc"));
}

TEST_F(Wrappers, ThatAreCompiledAreRunThemselvesEvenInsideAToolkit) {
  expects_plain_nvcc = true;
  use_private_toolkit();
  fs::rename(compiler, path("toolkit/bin/nvcc.real"));
  write_program(compiler, path("toolkit/bin/nvcc.real"), R"(setenv("CPATH", "2", 1);)");
  EXPECT_EQ(expect_as_nvcc(to_ptx), Way::plain_nvcc);
  EXPECT_TRUE(fs::exists(path("out")));
}

TEST_F(Wrappers, ALinkToCcacheInPlaceOfNvccIsRunItself) {
  expects_plain_nvcc = true;
  link("links/nvcc", sccache().replace_filename("ccache"));
  compiler = path("links/nvcc");
  environment["CCACHE_DIR"] = path("../ccache");
  environment["CCACHE_COMPILER"] = nvcc();
  EXPECT_EQ(expect_as_nvcc(to_ptx + Arguments{"-I1"}), Way::plain_nvcc);
  EXPECT_TRUE(fs::exists(path("out")));
}

TEST_F(Wrappers, OfNvccAreHonouredByBuild) {
  expects_plain_nvcc = true;
  write("k.cu", "#include <name.h>\n__global__ void NAME() {}\n");
  write("site/name.h", "#define NAME of_the_site\n");
  for (const std::string first_line : {"", "true\n"}) {
    const fs::path wrapper = write_script(
        "wrapper/nvcc", first_line + "export CPATH=site\nexec " + real_nvcc + " \"$@\"");
    const Outcome outcome =
        cubinet({"build", "k.cu", "--gpu", "A100", "--nvcc", wrapper, "-o", "k.cubinet"});
    ASSERT_THAT(outcome, ExitsWith(0));
    EXPECT_EQ(contains(outcome.err, "nvcc is a wrapper"), !first_line.empty());
    EXPECT_THAT(cubinet({"inspect", "k.cubinet", "--kernels"}).out, HasSubstr("of_the_site"));
  }
}

TEST_F(Wrappers, OfTheHostCompilerThatOnlyAddFlagsAreCached) {
  environment["SITE"] = "1";
  warm({"-ccbin", write_script("host/g++", "exec " + real_gcc + " -I$SITE \"$@\"")});
  environment["SITE"] = "2";
  expect_new_output();
}

TEST_F(Wrappers, OfTheHostCompilerAreFollowedAnewAtEachHit) {
  environment["CPATH"] = "1";
  environment["NEXT"] = write_script("plain/g++", "exec " + real_gcc + " \"$@\"");
  warm({"-ccbin", write_script("host/g++", R"(exec "$NEXT" "$@")")});
  environment["NEXT"] = write_script("site/g++", "CPATH=2 " + real_gcc + " \"$@\"");
  expect_new_output();
}

TEST_F(Wrappers, ALinkToCcacheStandsForTheNextCompiler) {
  link("links/gcc", sccache().replace_filename("ccache"));
  environment["CCACHE_DIR"] = path("../ccache");
  for (const std::string site : {"1", "2"}) {
    write_script(site + "/gcc", "exec " + real_gcc + " -I" + site + " \"$@\"");
    environment["PATH"] =
        path("links:").string() + path(site + ':').string() + environment_variable("PATH").value();
    warm({});
  }
}

TEST_F(Wrappers, OfTheHostCompilerThatDoMoreRunEveryTimeWhileDeviceCodeIsCached) {
  const fs::path host = write_script("host/g++", "CPATH=$(cat site) " + real_gcc + R"( "$@" || exit
for last; do :; done
case $last in *.o) echo stamp $(cat site) >>"$last"; touch "$last.signed" ;; esac)");
  environment["CUBINET_LOG"] = "info";
  for (const std::string site : {"1", "2", "1"}) {
    write("site", site);
    const Outcome outcome = launch({"-c", "k.cu", "-ccbin", host});
    EXPECT_THAT(outcome, ExitsWith(0));
    EXPECT_THAT(outcome.err, HasSubstr("host/g++` is not known, so it runs every time"));
    EXPECT_TRUE(read("k.o").ends_with("stamp " + site + '\n'));
    EXPECT_TRUE(fs::remove(path("k.o.signed")));
  }
  EXPECT_EQ(count("stage run: cicc"), 2);
  EXPECT_EQ(count("stage hit: cicc"), 1);
}

TEST_F(Wrappers, OfPtxasRunEveryTime) {
  use_private_toolkit();
  const fs::path ptxas = fs::canonical(path("toolkit/bin/ptxas"));
  write_script("toolkit/bin/ptxas", "exec " + shell_quote(ptxas.native()) + " $(cat level) \"$@\"");
  arguments = {"-cubin", no_runtime, "k.cu", "-I1", "-arch=sm_80"};
  for (const char* level : {"-O3", "-O0"}) {
    write("level", level);
    expect_new_output();
  }
}

}  // namespace
}  // namespace cubinet::test
