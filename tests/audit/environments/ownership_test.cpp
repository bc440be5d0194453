// Whose a file is decides how it is judged. `gappy` passes on an A100 only in the consumer's view.
#include "audit/environment.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Ownership : public Environments {
 protected:
  void gappy(const fs::path& library) const { link(library, {"general", "for_hopper"}); }
  int status(const std::string& input, const Arguments& more = {}) const {
    Arguments arguments{input, "--gpu", "A100@535"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return check(arguments).status;
  }
  std::string owner(const std::string& input) const {
    const JsonValue report = check_json({input, "--gpu", "A100"});
    const JsonValue& package = report["packages"].items().at(0);
    return fmt::format("{} {} {}", package["name"].text(), package["version"].text(),
                       package["source"].text());
  }
  void build_wheel(const std::string& name) const {
    gappy(name + "/" + name + "/_C.so");
    install(name, "1.0", {name + "/_C.so"}, name);
    fs::remove(path(name) / (name + "-1.0.dist-info/INSTALLER"));
    write(name + "/" + name + "-1.0.dist-info/WHEEL",
          "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n");
    make_folders(path("dist"));
    must_run({"sh", "-c", R"(cd "$0" && zip -qr "../dist/$0-1.0-py3-none-any.whl" .)", name});
  }
};

TEST_F(Ownership, AnInstalledPackageIsNamedAndPassesUnlessStrict) {
  install_library("vision", {"general", "for_hopper"});
  EXPECT_EQ(owner("env"), "vision 1.0 installed");
  EXPECT_THAT(check({"env", "--gpu", "A100"}).out,
              AllOf(testing::ContainsRegex("vision 1.0 +native\\*"),
                    HasSubstr("vision 1.0 lacks `for_hopper` on A100")));
  EXPECT_EQ(status("env"), 0);
  EXPECT_EQ(status("env", {"--strict"}), 1);
  EXPECT_EQ(status("env", {"--strict", "--trust-guards"}), 2);
  EXPECT_EQ(status("env/vision/_C.so"), 1);
  EXPECT_EQ(status("env", {"env/vision/_C.so"}), 1);
  EXPECT_EQ(status("env/vision/_C.so", {"--trust-guards"}), 0);
}

TEST_F(Ownership, AFileThatNoPackageListsIsOnesOwn) {
  install_library("vision", {"general"});
  gappy("env/vision/mine.so");
  EXPECT_THAT(errors({"env", "--gpu", "A100"}), ElementsAre(testing::StartsWith("`mine.so`")));
}

TEST_F(Ownership, TheOnlyPackageIsOnesOwn) {
  gappy("env/attn/a,b.so");
  install("attn", "1.0", {"attn/a,b.so"});
  install("pip", "25.0", {});
  write("env/var/lib/dpkg/status", "Package: a\nVersion: 1\n\nPackage: b\nVersion: 1\n");
  for (const std::string name : {"a", "b"})
    write("env/var/lib/dpkg/info/" + name + ".list", "/.\n");
  EXPECT_EQ(owner("env"), "attn 1.0 only");
  EXPECT_EQ(status("env"), 1);
}

TEST_F(Ownership, WheelsAreOnesOwnUntilPipInstallsThemFromAnIndex) {
  build_wheel("attn");
  build_wheel("norm");
  EXPECT_EQ(owner("dist"), "attn 1.0 packed");
  EXPECT_THAT(check({"dist", "--gpu", "A100"}).out,
              AllOf(HasSubstr("attn 1.0: `"), HasSubstr("pass --trust-guards. Failed")));

  const auto pip_install = [&](const std::string& folder, const std::string& attn) {
    must_run({"pip3", "install", "-q", "--no-index", "--find-links=dist", "--target", folder, attn,
              "norm"});
  };
  pip_install("indexed", "attn");
  EXPECT_EQ(status("indexed"), 0);
  pip_install("by-path", "dist/attn-1.0-py3-none-any.whl");
  EXPECT_EQ(owner("by-path"), "attn 1.0 local");
  EXPECT_THAT(errors({"by-path", "--gpu", "A100"}), ElementsAre(testing::StartsWith("attn 1.0")));

  fs::rename(path("dist"), path("indexed/wheelhouse"));
  EXPECT_EQ(status("indexed"), 0) << "these are copies of what is installed";
  link("attn/attn/_C.so", {"for_hopper"});
  make_folders(path("indexed/pkgs"));
  must_run({"sh", "-c", "cd attn && zip -qr ../indexed/pkgs/attn-1.0-py3-none-any.whl ."});
  EXPECT_EQ(status("indexed"), 1) << "and this is a new build";
  fs::rename(path("indexed/pkgs"), path("indexed/.cache"));
  EXPECT_EQ(status("indexed"), 0);
  make_folders(path(".cache"));
  fs::rename(path("indexed/.cache"), path("indexed/dist"));
  fs::rename(path("indexed"), path(".cache/indexed"));
  EXPECT_EQ(status(path(".cache/indexed")), 1);
}

TEST_F(Ownership, ABuildFromARepositoryIsOnesOwnWhateverIsExcluded) {
  install_library("attn", {"general", "for_hopper"});
  write("env/attn-1.0.dist-info/direct_url.json", R"({"url": "https://x", "vcs_info": {}})");
  EXPECT_EQ(status("env", {"--exclude", "*.json"}), 1);
}

TEST_F(Ownership, CondasRecordOutranksTheBuildMachinesPath) {
  gappy("env/lib/site-packages/mm/_C.so");
  install("mm", "8.0", {"mm/_C.so"}, "env/lib/site-packages", "file:///feedstock/work");
  write("env/lib/site-packages/mm-8.0.dist-info/INSTALLER", "conda");
  write("env/conda-meta/zlib.json", R"({"name": "zlib", "version": "1", "files": []})");
  const auto record = [&](const std::string& url) {
    write(
        "env/conda-meta/openmm.json",
        R"({"name": "openmm", "version": "8.1", "files": ["lib/site-packages/mm/_C.so"], "url": ")" +
            url + "\"}");
  };
  record("https://example.com/openmm.conda");
  EXPECT_EQ(owner("env"), "openmm 8.1 installed");
  record("file:///home/me/conda-bld/openmm.conda");
  EXPECT_EQ(owner("env"), "openmm 8.1 local");
}

TEST_F(Ownership, PackedCondaAndDebianPackagesAreNamed) {
  gappy("pkg/lib/libops.so");
  write("info/index.json", R"({"name": "ops", "version": "2.1", "build": "0"})");
  must_run({"tar", "--zstd", "-cf", "info-ops.tar.zst", "info"});
  must_run({"tar", "--zstd", "-cf", "pkg-ops.tar.zst", "-C", "pkg", "lib"});
  must_run({"zip", "-q0", "ops.conda", "pkg-ops.tar.zst", "info-ops.tar.zst"});
  EXPECT_EQ(owner("ops.conda"), "ops 2.1 packed");
  must_run({"tar", "-cjf", "ops.tar.bz2", "info", "-C", "pkg", "lib"});
  EXPECT_EQ(owner("ops.tar.bz2"), "ops 2.1 packed");
  write("pkg/DEBIAN/control",
        "Package: libops2\nVersion: 2.1-3\nArchitecture: all\nMaintainer: m\nDescription: d\n");
  must_run({"dpkg-deb", "--build", "pkg", "ops.deb"});
  EXPECT_EQ(owner("ops.deb"), "libops2 2.1-3 packed");
}

TEST_F(Ownership, DpkgsListsAreFollowedThroughLinksAndLayers) {
  gappy("one/usr/lib/libops.so.2");
  fs::create_symlink("usr/lib", path("one/lib"));
  write("one/var/lib/dpkg/info/libops2:amd64.list", "/.\n/lib\n/lib/libops.so.2\n");
  write("one/var/lib/dpkg/info/bash.list", "/bin/bash\n");
  const std::string status_file = "Package: bash\nVersion: 5\n\nPackage: libops2\nVersion: ";
  write("one/var/lib/dpkg/status", status_file + "2.0\n");
  write("two/var/lib/dpkg/status", status_file + "2.1\n");
  EXPECT_EQ(owner("one"), "libops2 2.0 installed");
  EXPECT_EQ(owner(image("both", {layer("one"), layer("two")})), "libops2 2.1 installed");
  write("two/var/lib/dpkg/info/.wh.libops2:amd64.list", "");
  EXPECT_EQ(status(image("removed", {layer("one"), layer("two")})), 1);
}

TEST_F(Ownership, DamagedMetadataLeavesAFileStrict) {
  install_library("vision", {"general", "for_hopper"});
  write("env/vision-1.0.dist-info/RECORD", std::string("\"\0\xff", 3));
  write("env/conda-meta/a.json", R"({"name": 3, "files": {)");
  write("env/conda-meta/b.json", R"({"name": "b", "files": [4, null], "url": []})");
  EXPECT_EQ(status("env"), 1);
}

}  // namespace
}  // namespace cubinet::test
