// The pipelines of examples/pipeline, through a project's first releases. Neither service is
// reached: GitHub's `gh` is a script, and GitLab's API is a server on loopback.
#include <httplib.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/ship/runner.h"
#include "util/json.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using httplib::Request;
using httplib::Response;
using testing::HasSubstr;

// Keeps releases as stand_ins/gh does.
class GitLab {
 public:
  explicit GitLab(const fs::path& store) {
    server_.set_pre_routing_handler([store](const Request& request, Response& response) {
      if (request.get_header_value("JOB-TOKEN") == "test-token" && !fs::exists(store / "down"))
        return httplib::Server::HandlerResponse::Unhandled;
      response.status = 404;
      return httplib::Server::HandlerResponse::Handled;
    });
    const std::string releases = "/projects/7/releases";
    server_.Get(releases, [store](const Request&, Response& response) {
      const std::string last = read_file(store / "last");
      response.body = last.empty() ? "[]" : Json::array({Json{{"tag_name", last}}}).dump();
    });
    server_.Post(releases, [store](const Request& request, Response&) {
      write_file(store / "last", Json::parse(request.body).at("tag_name").get<std::string>());
    });
    const std::string file = R"(/projects/7/packages/generic/ops/(v[\d.]+/ops\.tar\.zst))";
    server_.Get(file, [store](const Request& request, Response& response) {
      response.body = read_file(store / request.matches[1].str());
    });
    server_.Put(file, [store](const Request& request, Response&) {
      write_file(store / request.matches[1].str(), request.body);
    });
    port_ = server_.bind_to_any_port("127.0.0.1");
    if (port_ < 0) throw std::runtime_error("cannot listen on loopback");
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::yield();
  }
  GitLab(const GitLab&) = delete;
  GitLab& operator=(const GitLab&) = delete;
  ~GitLab() {
    server_.stop();
    thread_.join();
  }

  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

 private:
  httplib::Server server_;
  int port_ = 0;
  std::thread thread_;
};

class Pipeline : public PipelineRunner {
 protected:
  void SetUp() override {
    write("store/last", "");
    fs::copy(source_path("examples/pipeline"), path("repository"), fs::copy_options::recursive);
  }

  static Environment with_tools(Environment variables) {
    variables["PATH"] = join({source_path("tests/cli/ship/stand_ins"), built_path("bin"),
                              environment_variable("PATH").value_or("")},
                             ":");
    return variables;
  }

  void expect_sound_releases(const std::function<Result(const std::string& tag)>& push) const {
    const Result first = push("v1.0.0");
    ASSERT_TRUE(first.passed) << first.log;
    // Three machines have made the very package that one would.
    const std::string tool = built_path("bin/cubinet");
    must_run({tool, "build", "repository/cubinet.toml", "--header", "ops.cubinet.hpp"});
    must_run({tool, "pack", "ops.cubinet", "--header", "ops.cubinet.hpp", "--version", "1.0.0",
              "-o", "ops.tar.zst"});
    EXPECT_TRUE(read("store/v1.0.0/ops.tar.zst") == read("ops.tar.zst"));

    const Result branch = push("");
    EXPECT_TRUE(branch.passed) << branch.log;
    EXPECT_EQ(list_folder(path("store")).size(), 2) << "a branch is not released";

    write("store/down", "");
    EXPECT_FALSE(push("v1.1.0").passed) << "a failed request is not a first release";
    fs::remove(path("store/down"));

    write("repository/fleet.toml", replace_all(read("repository/fleet.toml"), "T4", "A30"));
    const Result loss = push("v1.1.0");
    EXPECT_FALSE(loss.passed);
    EXPECT_THAT(loss.log, HasSubstr("error[CB0220]: on sm_75"));
    EXPECT_EQ(trim(read("store/last")), "v1.0.0");
  }
};

TEST_F(Pipeline, GitHubsStepsReleaseAPackageAndThenStopALoss) {
  expect_sound_releases([&](const std::string& tag) {
    return run_github(tag, with_tools({{"STORE", path("store")}}));
  });
}

TEST_F(Pipeline, GitLabsStepsReleaseAPackageAndThenStopALoss) {
  const GitLab gitlab(path("store"));
  expect_sound_releases([&](const std::string& tag) {
    return run_gitlab(tag, with_tools({{"CI_API_V4_URL", gitlab.url()},
                                       {"CI_PROJECT_ID", "7"},
                                       {"CI_JOB_TOKEN", "test-token"},
                                       {"no_proxy", "127.0.0.1"}}));
  });
}

TEST_F(Pipeline, TheWorkflowPassesActionlintWithShellcheck) {
  const std::string workflow = read("repository/.github/workflows/kernels.yml");
  write("good.yml", workflow);
  EXPECT_THAT(run({ACTIONLINT, "good.yml"}), ExitsWith(0));
  // Where it finds no shellcheck, actionlint goes on in silence.
  write("bad.yml", replace_all(workflow, "\"$last\"", "$last"));
  EXPECT_THAT(run({ACTIONLINT, "bad.yml"}).out, HasSubstr("SC2086"));
}

}  // namespace
}  // namespace cubinet::test
