// What a release hands out: the tarball, the .deb files and the static auditor.

#include "project.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Release : public Project {
 protected:
  // The one package whose name starts so.
  fs::path package(const std::string& generator_name, std::string_view start) const {
    if (!fs::exists(path("packages")))
      must_run({cmake.parent_path() / "cpack", "--config", built_path("CPackConfig.cmake"), "-G",
                generator_name, "-B", path("packages")});
    for (const auto& entry : fs::directory_iterator(path("packages")))
      if (entry.path().filename().native().starts_with(start)) return entry;
    throw std::runtime_error("CPack made no " + std::string(start));
  }

  void expect_main_job_from(const fs::path& unpacked) {
    fs::remove_all(prefix());
    fs::rename(unpacked, prefix());
    write_app_project("C", "cubinet_add_bundle(ops GPUS A100 SOURCES k.cu)");
    ASSERT_THAT(configure(), ExitsWith(0));
    EXPECT_EQ(targets_of(build_and_run()), (Arguments{"sm_80", "compute_80"}));
    EXPECT_THAT(run({prefix() / "bin/cubinet", "check", built("app"), "--gpu", "A100"}),
                ExitsWith(0));
  }
};

TEST_F(Release, TheTarballDoesTheMainJobWhereverItIsUnpacked) {
  fs::create_directory(path("unpacked"));
  must_run({"tar", "xf", package("TGZ", "cubinet-"), "--strip-components=1", "-C", "unpacked"});
  expect_main_job_from(path("unpacked"));
}

TEST_F(Release, TheDebDoesTheMainJobAndOnlyTheScannersNeedsLlvm) {
  const fs::path deb = package("DEB", "cubinet_");
  EXPECT_THAT(must_run({"dpkg-deb", "--field", deb, "Depends"}),
              AllOf(HasSubstr("libarchive"), Not(HasSubstr("llvm")), Not(HasSubstr("clang"))));
  EXPECT_THAT(must_run({"dpkg-deb", "--field", package("DEB", "cubinet-scanner_"), "Depends"}),
              HasSubstr("libclang-cpp22"));
  must_run({"dpkg-deb", "--extract", deb, "root"});
  expect_main_job_from(path("root/usr"));
}

TEST_F(Release, PkgConfigLinksEitherRuntimeFromAMovedPrefix) {
  // pkg-config's users split its answer at spaces.
  fs::rename(prefix(), path("plain"));
  write("main.c", R"(#include <cubinet/cubinet.h>
    int main(void) {
      cubinet_bundle* bundle;
      return cubinet_bundle_open_memory("junk", 4, &bundle) != CUBINET_ERROR_BAD_BUNDLE;
    })");
  const Environment found = {{"PKG_CONFIG_PATH", "plain/lib/pkgconfig"},
                             {"LD_LIBRARY_PATH", "plain/lib"}};
  must_run({"sh", "-c", "cc main.c $(pkg-config --cflags --libs cubinet) && ./a.out"}, found);
  fs::remove(path("plain/lib/libcubinet.so"));
  must_run({"sh", "-c", "cc main.c $(pkg-config --cflags --libs --static cubinet)"}, found);
  EXPECT_THAT(run({"./a.out"}), ExitsWith(0));
}

TEST_F(Release, TheStaticAuditorNeedsNoLibraryOrProgramAndAgreesWithTheTool) {
  const fs::path auditor = built_path("bin/cubinet-audit");
  EXPECT_THAT(must_run({"readelf", "--program-headers", auditor}),
              AllOf(HasSubstr("LOAD"), Not(HasSubstr("INTERP")), Not(HasSubstr("DYNAMIC"))));

  must_run({nvcc(), "-fatbin", "-gencode=arch=compute_80,code=sm_80", source("k.cu")});
  write("fleet.toml", "[pools.new]\ngpu = 'H100'\n");
  must_run({"zip", "größe.whl", "k.fatbin"});
  must_run({"tar", "cJf", "k.tar.xz", "größe.whl"});
  const Outcome expected = cubinet({"check", "k.tar.xz", "--fleet", "fleet.toml", "--json"});
  const Outcome outcome =
      run({"env", "-i", auditor, "check", "k.tar.xz", "--fleet", "fleet.toml", "--json"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.out, HasSubstr(R"(gr\u00f6\u00dfe.whl!k.fatbin)"));
  EXPECT_EQ(outcome.out, expected.out);
}

}  // namespace
}  // namespace cubinet::test
