// The reports of an environment: one screen of text, a page, SARIF and Markdown.
#include <algorithm>

#include "audit/environment.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Reports : public Environments {
 protected:
  // Forty packages with gaps, all built with CUDA 13, in a deep folder.
  Arguments large_environment() const {
    const std::string site = "env/" + std::string(130, 'd');
    link("template.so", {"general", "for_hopper", "hidden_80"});
    for (int i = 0; i < 40; ++i) {
      const std::string name = fmt::format("nvidia-library-with-a-long-name-{}", i);
      write(fs::path(site) / name / "_C.so", read("template.so") + std::to_string(i));
      install(name, "12.8.4.1", {name + "/_C.so"}, site);
    }
    return {"env",        "--gpu=T4@535",  "--gpu=A100@535", "--gpu=L4@550",
            "--gpu=H100", "--gpu=A10@580", "--gpu=H200@580"};
  }

  // What the script, given the `page`, has returned.
  std::string in_browser(const std::string& page, const std::string& script) const {
    write("driver.html", fmt::format(R"(<iframe src="{}"></iframe><script>
      onload = async () => {{
        const page = frames[0].document;
        document.body.textContent = 'result: ' + await (async () => {{ {} }})() + '\n';
      }};</script>)",
                                     page, script));
    const std::string dom = must_run(
        {"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
         "--disable-background-networking", "--user-data-dir=" + path("profile").string(),
         "--allow-file-access-from-files", "--virtual-time-budget=5000", "--dump-dom",
         "file://" + path("driver.html").string()});
    return std::string(text_after(dom, "<body>result: "));
  }
};

TEST_F(Reports, AnEnvironmentFitsOneScreenAndADeadExtensionComesFirst) {
  const Arguments arguments = large_environment();
  for (const bool is_installed : {false, true}) {
    link("env/dead.cpython-311-x86_64-linux-gnu.so", {"relic"});
    if (is_installed) install("zzz", "0.1", {"dead.cpython-311-x86_64-linux-gnu.so"});
    const std::string text = check(arguments).out;
    EXPECT_LE(lines(text).size(), 60) << text;
    EXPECT_LE(std::ranges::max(lines(text), {}, display_width).size(), 120) << text;
    EXPECT_THAT(text_after(text, "error["), HasSubstr("`dead.cpython")) << text;
    EXPECT_THAT(text, AllOf(HasSubstr("error[CB0203]"), HasSubstr("Absent on some pools")));
  }
}

TEST_F(Reports, NoErrorIsLeftOutHoweverManyThereAre) {
  link("dead.so", {"for_hopper"});
  for (int i = 0; i < 70; ++i) {
    write(fmt::format("env/p{}/_C.so", i), read("dead.so") + std::to_string(i));
    install(fmt::format("p{}", i), "1", {fmt::format("p{}/_C.so", i)});
  }
  const Outcome outcome = check({"env", "--gpu", "A100", "--markdown", "out.md"});
  for (const std::string& text : {outcome.out, read("out.md")})
    for (int i = 0; i < 70; ++i) EXPECT_THAT(text, HasSubstr(fmt::format("]: p{} 1: ", i)));
}

TEST_F(Reports, ThePageOpensFindingsOnAClickAndKeepsNamesText) {
  const std::string name = "<img src=x onerror=alert(1)>`\"'&amp;";
  link("env/" + name + ".so", {"for_hopper"});
  install_library("torch", {"general", "for_hopper"});
  install("</td><script>alert(2)<", "1", {name + ".so"});
  fs::rename(path("env/</td><script>alert(2)<-1.dist-info"), path("env/bad-1.dist-info"));
  ASSERT_THAT(check({"env", "--gpu=A100", "--gpu=H100", "--html", "page.html"}), ExitsWith(1));
  EXPECT_EQ(in_browser("page.html", R"(
      const all = selector => [...page.querySelectorAll(selector)];
      const [first, second] = all('details');
      const before = first.open || second.open;
      second.querySelector('summary').click();
      all('td.bad a')[0].click();
      await new Promise(done => setTimeout(done, 500));
      const hasName = all('td').some(cell => cell.textContent == '</td><script>alert(2)< 1');
      const bars = all('.sizes rect').filter(bar => bar.getBoundingClientRect().width > 0);
      return [before, first.open, second.open, hasName,
              first.textContent.includes('<img src=x onerror=alert(1)>`"\'&amp;.so'),
              all('script, img, link, [src], a:not([href^="#"])').length,
              bars.some(bar => bar.textContent.startsWith('sm_90a: '))].join();
    )"),
            "false,true,true,true,true,0,true");
}

TEST_F(Reports, SarifHasWhatGitHubRequires) {
  install_library("ops", {"for_hopper"});
  ASSERT_THAT(check({path("env"), "--gpu=A100", "--gpu=T4", "--sarif", "out.sarif"}), ExitsWith(1));
  const JsonValue sarif = JsonValue::parse(read("out.sarif"));
  const JsonValue& rule = sarif["runs"].items().at(0)["tool"]["driver"]["rules"].items().at(0);
  for (const char* key : {"shortDescription", "fullDescription", "help"})
    EXPECT_THAT(rule[key]["text"].text(), testing::MatchesRegex("[A-Z].{20,1000}\\."));
  const JsonValue& result = sarif["runs"].items().at(0)["results"].items().at(0);
  EXPECT_EQ(result["ruleId"].text(), rule["id"].text());
  EXPECT_THAT(result["partialFingerprints"]["primaryLocationLineHash"].text(), Not(IsEmpty()));
  const JsonValue& place = result["locations"].items().at(0)["physicalLocation"];
  EXPECT_EQ(place["region"]["startLine"].u32(), 1);
  EXPECT_EQ(place["artifactLocation"]["uri"].text(), "env/ops/_C.so");
}

TEST_F(Reports, MarkdownFitsAStepSummary) {
  std::string ptx = ".version 8.0\n.target sm_90\n.address_size 64\n";
  for (int i = 0; i < 12'000; ++i)
    ptx += fmt::format(".visible .entry {}{}() {{ ret; }}\n", std::string(100, 'k'), i);
  write("many.ptx", ptx);
  EXPECT_GT(check({"many.ptx", "--gpu=T4", "--all", "--markdown=out.md"}).out.size(), 1 << 20);
  EXPECT_LT(read("out.md").size(), 1 << 20);
  EXPECT_THAT(read("out.md"), AllOf(HasSubstr("error[CB0201]"), HasSubstr("cut to fit")));
}

}  // namespace
}  // namespace cubinet::test
