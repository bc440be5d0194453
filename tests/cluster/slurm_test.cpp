// The real controller, and one slurmd on this machine for each node. The nodes have
// features and no GPUs.
#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>
#include <pwd.h>
#include <sched.h>
#include <unistd.h>

#include <memory>
#include <set>

#include "placing.h"
#include "servers.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::UnorderedElementsAre;

struct SlurmNode {
  const char* name;
  const char* gpu;
  int driver;
  const char* features;
};

// No feature tells `b200new` from `b200old`, whose driver cannot compile job()'s PTX.
// Left to itself, Slurm takes the first that fits.
constexpr SlurmNode nodes[] = {
    {"v100", "V100", 580, "v100,r580"},    {"t4old", "T4", 535, "t4,r535"},
    {"b200old", "B200", 570, "b200,ib"},   {"b200new", "B200", 580, "b200"},
    {"t4new", "T4", 580, "t4,r580"},       {"h100", "H100", 580, "gpu:h100"},
    {"a100", "A100", 535, "a100,ib,r535"},
};

std::string host_name() {
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  return name;
}

// Slurm listens either everywhere or on the address of the host's name. Where that is
// not loopback, this program and its children take a name of their own.
std::string loopback_address_of_host() {
  const addrinfo wanted{.ai_family = AF_INET};
  addrinfo* found = nullptr;
  std::string address;
  if (getaddrinfo(host_name().c_str(), nullptr, &wanted, &found) == 0) {
    address = inet_ntoa(reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr);
    freeaddrinfo(found);
  }
  if (address.starts_with("127.")) return address;
  constexpr std::string_view own = "localhost";
  if (unshare(CLONE_NEWUTS) != 0 || sethostname(own.data(), own.size()) != 0)
    throw std::runtime_error("Slurm would listen beyond loopback: run as root, or give `" +
                             host_name() + "` the address 127.0.0.1 in /etc/hosts");
  return "127.0.0.1";
}

class SlurmCluster {
 public:
  SlurmCluster() {
    write_file(config_, configuration());
    output_of(
        servers.run({program("sbin/mungekey"), "--create", "--keyfile=munge.key"}, settings_));
    servers.start("munged",
                  {program("sbin/munged"), "--foreground", "--force", "--socket=" + munge_,
                   "--key-file=munge.key", "--pid-file=munge.pid", "--seed-file=munge.seed"},
                  settings_);
    servers.wait_until("munged answers", [&] { return run({"munge", "-n", "-S", munge_}).ok(); });
    servers.start("slurmctld", {program("sbin/slurmctld"), "-D"}, settings_);
    servers.wait_until("slurmctld answers", [&] { return run({"sinfo"}).ok(); });
    for (const SlurmNode& node : nodes)
      servers.start(
          node.name,
          {program("sbin/slurmd"), "-D", "-N", node.name, "-d", program("sbin/slurmstepd")},
          settings_);
    wait_until_idle();
  }

  void wait_until_idle() const {
    servers.wait_until("every node is idle", [&] {
      return run({"sinfo", "--noheader", "--format=%t %D"}).out ==
             fmt::format("idle {}\n", std::size(nodes));
    });
  }

  Outcome run(Arguments arguments) const {
    arguments[0] = program("bin/" + arguments[0]);
    return servers.run(arguments, settings_);
  }

  Servers servers;

 private:
  static std::string program(const std::string& name) { return cluster_part("slurm/usr/" + name); }

  static std::string libraries() {
    for (const fs::path& folder : list_folder(cluster_part("slurm/usr/lib")))
      if (fs::exists(folder / "slurm-wlm")) return folder;
    throw std::runtime_error("Slurm's plug-ins are missing");
  }

  std::string configuration() const {
    const std::string address = loopback_address_of_host();
    const std::string host(split(host_name(), ".")[0]);
    std::string text = fmt::format(
        R"(ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={munge}
PluginDir={libraries}/slurm-wlm
PlugStackConfig={folder}/plugstack.conf
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/linear
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MessageTimeout=60
ReturnToService=2
PartitionName=all Nodes=ALL Default=YES
)",
        fmt::arg("host", host), fmt::arg("address", address), fmt::arg("port", free_port()),
        fmt::arg("user", getpwuid(geteuid())->pw_name), fmt::arg("munge", munge_),
        fmt::arg("libraries", libraries()), fmt::arg("folder", servers.folder.path().string()));
    int weight = 0;
    for (const SlurmNode& node : nodes)
      text += fmt::format("NodeName={} NodeHostname={} NodeAddr={} Port={} Features={} Weight={}\n",
                          node.name, host, address, free_port(), node.features, ++weight);
    return text;
  }

  const std::string config_ = servers.folder / "slurm.conf";
  const std::string munge_ = servers.folder / "munge.socket";
  const Environment settings_{{"SLURM_CONF", config_},
                              {"LD_LIBRARY_PATH", libraries() + ':' + libraries() + "/slurm-wlm"}};
};

class Slurm : public Placing {
 protected:
  static void TearDownTestSuite() { cluster.reset(); }

  void SetUp() override {
    if (!cluster) cluster = std::make_unique<SlurmCluster>();
    std::string fleet;
    for (const SlurmNode& node : nodes)
      fleet +=
          fmt::format("pools.{} = {{gpu = '{}', driver = {}, slurm_features = ['{}']}}\n",
                      node.name, node.gpu, node.driver, replace_all(node.features, ",", "','"));
    write("fleet.toml", fleet);
  }

  // Jobs are not children of the servers, and would outlive them.
  void TearDown() override {
    if (!cluster) return;
    output_of(cluster->run({"scancel", "--partition=all"}));
    cluster->wait_until_idle();
  }

  std::string placed(Arguments options) const {
    options.insert(options.end(), {"--fleet", "fleet.toml"});
    return std::string(trim(output_of(place(options))));
  }

  // Gives the job's number.
  std::string submit(Arguments options, const std::string& script) const {
    options.insert(options.begin(), {"sbatch", "--parsable", "--chdir=" + path("").string(),
                                     "--output=jobs.log", "--open-mode=append"});
    options.push_back(write("job.sh", "#!/bin/sh\n" + script + '\n'));
    return std::string(trim(output_of(cluster->run(options))));
  }

  static void wait_for_jobs() {
    cluster->servers.wait_until("the jobs have ended", [&] {
      return output_of(cluster->run({"squeue", "--noheader"})).empty();
    });
  }

  static inline std::unique_ptr<SlurmCluster> cluster;
};

TEST_F(Slurm, OnlyEligibleNodesSatisfyTheConstraint) {
  const std::string constraint = placed({"--format", "constraint"});
  Arguments refused;
  for (const SlurmNode& node : nodes)
    if (!cluster->run({"sbatch", "--test-only", "-C", constraint, "-w", node.name, "--wrap=true"})
             .ok())
      refused.emplace_back(node.name);
  EXPECT_THAT(refused, ElementsAre("v100", "t4old", "b200old", "b200new"));
}

TEST_F(Slurm, MoreJobsThanNodesRunOnEveryEligibleNodeAndNoOther) {
  // None ends before three have started, so they cannot all take turns on one node.
  submit({"--array=1-7"}, "#SBATCH " + placed({"--format", "slurm"}) + R"(
echo $SLURMD_NODENAME >>ran
for _ in $(seq 600); do [ $(wc -l <ran) -lt 3 ] || exit 0; sleep 0.1; done)");
  wait_for_jobs();
  const std::string ran = read("ran");
  const std::vector<std::string_view> names = split(ran, "\n");
  EXPECT_EQ(names.size(), 7);
  EXPECT_THAT(std::set(names.begin(), names.end()), UnorderedElementsAre("a100", "h100", "t4new"));
}

TEST_F(Slurm, PreferSendsAJobToTheBestPool) {
  for (const Arguments& options :
       std::vector<Arguments>{{"--format", "slurm"}, {"--format", "slurm", "--prefer"}}) {
    submit({}, "#SBATCH " + placed(options) + "\necho $SLURMD_NODENAME >>ran");
    wait_for_jobs();
  }
  EXPECT_EQ(read("ran"), "t4new\na100\n");
}

TEST_F(Slurm, AJobArrayOfShardsMergesToTheBytesOfOneBuild) {
  write("scale.cu", "__global__ void scale(float* p, float f) { p[threadIdx.x] *= f; }");
  write("fill.cu", "__global__ void fill(int* p, int v) { p[threadIdx.x] = v; }");
  const std::string tool = built_path("bin/cubinet");
  Arguments build{tool, "build", "scale.cu", "fill.cu", "--name", "ops", "--nvcc", nvcc()};
  build.insert(build.end(), {"--gpu", "A100", "--gpu", "H100"});
  // Each shard has a cache of its own, as on separate machines.
  const std::string shards =
      submit({"--array=1-3"}, R"(n=$SLURM_ARRAY_TASK_ID; CUBINET_CACHE_DIR="$PWD/cache-$n" )" +
                                  shell_quote(build) +
                                  R"( --shard "$n/$SLURM_ARRAY_TASK_COUNT" -o "$n.cubinet")");
  submit({"--dependency=afterok:" + shards, "--kill-on-invalid-dep=yes"},
         shell_quote(tool) + " merge 3.cubinet 1.cubinet 2.cubinet -o merged.cubinet");
  build.insert(build.end(), {"-o", "whole.cubinet"});
  must_run(build);
  wait_for_jobs();
  ASSERT_TRUE(fs::exists(path("merged.cubinet"))) << read("jobs.log");
  EXPECT_TRUE(read("merged.cubinet") == read("whole.cubinet"));
}

}  // namespace
}  // namespace cubinet::test
