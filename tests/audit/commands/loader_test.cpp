// `check` against the loader itself, running on the simulated driver.
#include <cubinet/cubinet.h>
#include <fmt/core.h>

#include "audit/fixture.h"
#include "core/gpu.h"
#include "simulator.h"

namespace cubinet::test {
namespace {

// From "module kernel" to "target of source", for the kernels that can be loaded.
using Choices = std::map<std::string, std::string>;

Choices choices_of_loader(int sm, int cuda) {
  sim::configure({.gpus = {{sm}}, .cuda = cuda});
  CUcontext context = nullptr;
  EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
  EXPECT_EQ(cuDevicePrimaryCtxRetain(&context, 0), CUDA_SUCCESS);
  EXPECT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
  cubinet_bundle* bundle = nullptr;
  EXPECT_EQ(cubinet_bundle_open_file(OPS_BUNDLE, &bundle), CUBINET_OK);
  Choices choices;
  for (size_t i = 0; cubinet_kernel* kernel = cubinet_bundle_kernel(bundle, i); ++i) {
    const cubinet_choice* chosen = nullptr;
    if (cubinet_kernel_load(kernel, nullptr, &chosen) == CUBINET_OK)
      choices[fmt::format("{} {}", cubinet_kernel_module(kernel), cubinet_kernel_symbol(kernel))] =
          fmt::format("{} of {}", chosen->target, chosen->source);
  }
  cubinet_bundle_close(bundle);
  return choices;
}

// Where `check` is unsure, the loader tries the image and may go either way.
Choices predicted(const JsonValue& pool, Choices& actual) {
  Choices choices;
  for (const JsonValue& choice : pool["files"].items().at(0)["choices"].items()) {
    for (const JsonValue& kernel : choice["kernels"].items()) {
      const std::string key = choice["module"].text() + " " + kernel.text();
      if (choice["verdict"].text() == "unknown")
        actual.erase(key);
      else if (choice["verdict"].text() != "fails")
        choices[key] = choice["target"].text() + " of " + choice["source"].text();
    }
  }
  return choices;
}

TEST_F(Audit, PredictsTheLoadersChoiceOnEveryKnownGpu) {
  size_t compared = 0;
  for (const auto& [branch, cuda] : {std::pair(535, Version{12, 2}), {580, {13, 0}}}) {
    for (const Generation& generation : known_generations()) {
      const bool has_gpu = generation.first_cuda <= cuda &&
                           (generation.last_branch == 0 || generation.last_branch >= branch);
      if (!has_gpu || generation.sm != current_sm(generation.sm)) continue;
      const std::string gpu = fmt::format("sm_{}@{}", generation.sm, branch);
      Choices actual = choices_of_loader(generation.sm, cuda.major * 1000 + cuda.minor * 10);
      const Choices expected =
          predicted(check_json({OPS_BUNDLE, "--gpu", gpu})["pools"].items().at(0), actual);
      EXPECT_EQ(actual, expected) << gpu;
      compared += expected.size();
    }
  }
  EXPECT_GT(compared, 50);
}

}  // namespace
}  // namespace cubinet::test
