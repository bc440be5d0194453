// The test bundle on a simulated machine, through the C ABI.
#pragma once

#include <cubinet/cubinet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "ops.cubinet.h"
#include "simulator.h"

namespace cubinet::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// These show the loader's own words when they fail.
MATCHER(Succeeds, "") {
  *result_listener << cubinet_last_error();
  return arg == CUBINET_OK;
}
MATCHER_P2(FailsWith, status, words,
           cubinet_status_name(status) + (" and " + testing::DescribeMatcher<std::string>(words))) {
  *result_listener << cubinet_status_name(arg) << ": " << cubinet_last_error();
  return arg == status && testing::Value(std::string(cubinet_last_error()), words);
}

template <typename... Parts>
auto says(const Parts&... parts) {
  return AllOf(HasSubstr("help: "), HasSubstr(parts)...);
}

class Runtime : public testing::Test {
 protected:
  Runtime();
  ~Runtime() override;

  // Replaces the machine, and opens the bundle anew.
  void boot(const sim::Machine& machine, const cubinet_embedded& embedded = ops_cubinet);
  void boot_gpus(const std::vector<int>& sms, int cuda = 13000);
  // Until the test ends.
  void set_variable(const char* name, const char* value);

  static CUcontext use_device(int device);
  // Not a primary one. It becomes current.
  static CUcontext create_context(int device);
  // Leaves that device current.
  static CUstream stream_on(int device);
  // "1:sm_90" for each image that entered a context.
  static std::vector<std::string> loaded();
  // The same for each launch.
  static std::vector<std::string> launched();

  cubinet_kernel* kernel(const char* name, const char* module = nullptr) const;
  cubinet_kernel* tiles() const { return kernel("tiles", "tiled"); }
  cubinet_status load(const char* name) const;
  // "sm_80 of tiles.cu", or the failure.
  static std::string choice(cubinet_kernel* kernel, CUstream stream = nullptr);

  static cubinet_launch one_thread(CUstream stream = nullptr);
  // For a kernel that takes one pointer.
  static cubinet_status launch(cubinet_kernel* kernel, cubinet_launch request);
  cubinet_status launch_count(const cubinet_launch& request = one_thread()) const;

  cubinet_bundle* bundle = nullptr;
  std::vector<std::string> warnings;

 private:
  std::vector<const char*> variables_;
};

}  // namespace cubinet::test
