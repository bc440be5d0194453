// The manual's examples work, and its links lead somewhere.

#include <cctype>

#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;

std::vector<fs::path> pages() {
  std::vector<fs::path> all = {source_path("README.md")};
  for (const auto& entry : fs::directory_iterator(source_path("docs")))
    if (entry.path().extension() == ".md") all.push_back(entry);
  return all;
}

std::vector<std::string> between(std::string_view text, const std::string& open,
                                 std::string_view close) {
  std::vector<std::string> found;
  for (size_t at = 0; (at = text.find(open, at)) != std::string_view::npos;) {
    at += open.size();
    found.emplace_back(text.substr(at, text.find(close, at) - at));
  }
  return found;
}

std::vector<std::string> blocks_of(const fs::path& page, const std::string& language) {
  return between(read_file(page), "```" + language + '\n', "```");
}

// As GitHub makes them from headings.
std::vector<std::string> anchors_of(const fs::path& page) {
  std::vector<std::string> anchors;
  for (const std::string& heading : between('\n' + read_file(page), "\n#", "\n")) {
    std::string anchor = lowercase(heading.substr(heading.find(' ') + 1));
    std::erase_if(anchor, [](unsigned char c) {
      return std::isalnum(c) == 0 && c != ' ' && c != '-' && c != '_';
    });
    anchors.push_back(replace_all(anchor, " ", "-"));
  }
  return anchors;
}

class Manual : public Workspace {
 protected:
  Manual() {
    write("a.cu", "__global__ void scale(float* x) { *x *= 2; }\n");
    write("b.cu", "__global__ void attention(float* x) { *x += 1; }\n");
  }

  Outcome shell(const std::string& command) const {
    return run({"bash", "-ec", command},
               {{"PATH", built_path("bin").string() + ':' + environment_variable("PATH").value()},
                {"CUDACXX", nvcc("13.0")},
                {"GITHUB_STEP_SUMMARY", "summary.md"}});
  }

  // The files that the examples speak of.
  void write_project() const {
    write("fleet.toml",
          "[pools]\n"
          "research = { gpu = 'A100', driver = 580, slurm_features = ['a100'] }\n"
          "training = { gpu = 'H100', driver = 580, slurm_features = ['h100'] }\n");
    write("cubinet.toml",
          "[bundle]\nname = 'ops'\nfleet = 'fleet.toml'\n"
          "[[module]]\nname = 'scale'\nsource = 'a.cu'\n");
    write("build.log", "nvcc fatal   : Unsupported gpu architecture 'compute_89'\n");
    fs::copy(source_path("tests/data/nodes.json"), path("nodes.json"));
    fs::create_directory(path("dist"));
    must_run({nvcc("12.4"), "-c", "-gencode=arch=compute_80,code=sm_80",
              "-gencode=arch=compute_90,code=sm_90", "b.cu", "-o", "app"});
    fs::copy(path("app"), path("libops.so"));
    write("attn.dist-info/RECORD", "libops.so,,\n");
    for (const char* wheel : {"attn-1.3.0.whl", "attn-1.4.0.whl", "dist/attn-1.4.0.whl"})
      must_run({"zip", wheel, "libops.so", "attn.dist-info/RECORD"});
    write(".venv/libops.so", read("libops.so"));
    ASSERT_THAT(shell("cubinet build cubinet.toml --header ops.cubinet.hpp"), ExitsWith(0));
  }

  // The others need a cluster, a GPU or the reader's own build.
  size_t run_cubinet_lines_of(const fs::path& page) const {
    size_t count = 0;
    for (std::string block : blocks_of(page, "sh")) {
      block = replace_all(block, "\\\n", "");
      for (const std::string version : {"12.9", "13.0"})
        block = replace_all(block, "/usr/local/cuda-" + version + "/bin/nvcc",
                            shell_quote(nvcc(version).native()));
      for (const std::string_view line : lines(block)) {
        if (!line.starts_with("cubinet ") && !line.starts_with("for ")) continue;
        if (line.starts_with("cubinet run ")) continue;
        EXPECT_THAT(shell(std::string(line)), ExitsWith(0)) << page << ": " << line;
        ++count;
      }
    }
    return count;
  }
};

TEST_F(Manual, EveryCubinetCommandInAShellExampleSucceeds) {
  write_project();
  fs::copy(path("."), path("../project"), fs::copy_options::recursive);
  size_t count = 0;
  for (const fs::path& page : pages()) {
    count += run_cubinet_lines_of(page);
    fs::remove_all(path(""));
    fs::copy(path("").parent_path().parent_path() / "project", path(""),
             fs::copy_options::recursive);
  }
  EXPECT_GT(count, 20);
}

TEST_F(Manual, TheFleetAndBundleFilesGiveThePlanThatIsShown) {
  const fs::path page = source_path("docs/fleets.md");
  const auto files = blocks_of(page, "toml");
  write("fleet.toml", files.front());
  write("cubinet.toml", files.back());
  write("gemm_portable.cu", "");
  write("gemm_hopper.cu", "");
  EXPECT_THAT(shell("cubinet plan --fleet fleet.toml").out,
              HasSubstr(blocks_of(page, "text").at(0)));
  EXPECT_THAT(shell("cubinet plan cubinet.toml"), ExitsWith(0));
}

TEST_F(Manual, TheReadmeShowsRealOutput) {
  must_run({nvcc("13.0"), "-c", "-Xcompiler=-fPIC", "-gencode=arch=compute_80,code=sm_80",
            "-gencode=arch=compute_90a,code=[sm_90a,compute_90a]", "b.cu"});
  must_run({"c++", "-shared", "b.o", "-o", "libattn.so"});
  const std::string shown = blocks_of(source_path("README.md"), "text").at(0);
  const auto shown_lines = lines(shown);
  const Outcome outcome = shell(std::string(shown_lines[0].substr(2)));
  ASSERT_THAT(outcome, ExitsWith(1));
  for (size_t i = 1; i < shown_lines.size(); ++i)
    EXPECT_TRUE(shown_lines[i] == "..." || contains(outcome.out + outcome.err, shown_lines[i]))
        << shown_lines[i];
}

TEST_F(Manual, TheTutorialShowsRealOutput) {
  const fs::path page = source_path("docs/tutorial.md");
  const auto sources = blocks_of(page, "cpp");
  write("scale.cu", sources.at(0));
  write("predict.cpp", sources.at(1));
  write("fleet.toml", blocks_of(page, "toml").at(0));
  write("Makefile", blocks_of(page, "make").at(0));
  must_run({"cmake", "--install", built_path(""), "--prefix", path("usr")});

  // One of the commands is meant to fail, so the output is what shows that they worked.
  std::string script = "set +e; exec 2>&1; PATH=$PWD/usr/bin:${CUDACXX%/*}:$PATH\n";
  const std::string session = join(blocks_of(page, "console"), "");
  std::vector<std::string_view> shown;
  for (const std::string_view line : lines(session)) {
    if (line.starts_with("$ "))
      script.append(line.substr(2)).append("\n");
    else if (line != "...")
      shown.push_back(line.substr(0, line.find(" ...")));
  }
  ASSERT_GT(shown.size(), 10);

  const std::string output = shell(script).out;
  size_t at = 0;
  for (const std::string_view line : shown) {
    at = output.find(line, at);
    ASSERT_NE(at, std::string::npos) << line << "\nis not in its place in:\n" << output;
    at += line.size();
  }
}

TEST_F(Manual, TheRecipesThatDoWithoutRunBuildForTheFleet) {
  const fs::path page = source_path("docs/run.md");
  write("fleet.toml", "[pools]\nold = { gpu = 'A100' }\nnew = { gpu = 'H100' }\n");
  write("app.cu", "__global__ void k() {}\nint main() {}\n");
  write("Makefile", blocks_of(page, "make").at(0));
  write("cubinet.ini", blocks_of(page, "ini").at(0));
  write("meson.build", "project('p', 'cpp', 'cuda')\nstatic_library('app', 'app.cu')\n");
  const std::string setup = "meson setup build --native-file";
  EXPECT_THAT(
      shell("PATH=${CUDACXX%/*}:$PATH; make\n" + setup +
            between(read_file(page), setup, "\n").at(0) +
            "\nninja -C build\ncubinet check build/libapp.a.p --fleet fleet.toml --deny jit"),
      ExitsWith(0));
  EXPECT_THAT(read("build/build.ninja"), HasSubstr("cubinet-launch nvcc"));
}

TEST_F(Manual, EveryExampleHasAReadme) {
  for (const fs::path& example : list_folder(source_path("examples")))
    EXPECT_TRUE(fs::exists(example / "README.md")) << example;
}

TEST_F(Manual, EveryLinkLeadsToAFileAndAHeading) {
  must_run({"cmake", "--install", built_path(""), "--component", "tool", "--prefix", path("usr")});
  for (const fs::path& page : pages()) {
    for (const std::string& link : between(read_file(page), "](", ")")) {
      if (link.starts_with("https://") || contains(link, " ")) continue;
      const size_t hash = link.find('#');
      const fs::path file = hash == 0 ? page : page.parent_path() / link.substr(0, hash);
      ASSERT_TRUE(fs::exists(file)) << page << ": " << link;
      EXPECT_TRUE(fs::exists(path("usr/share/doc/cubinet") / fs::relative(file, source_path(""))))
          << link << " is not installed with " << page;
      if (hash == std::string::npos) continue;
      EXPECT_THAT(anchors_of(file), testing::Contains(link.substr(hash + 1))) << page;
    }
  }
}

}  // namespace
}  // namespace cubinet::test
