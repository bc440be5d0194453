
#include <algorithm>

#include "audit/codes.h"
#include "core/compat.h"
#include "diagnose/codes.h"
#include "diagnose/logs/causes.h"
#include "diagnose/logs/code_pages.h"
#include "fleet/plan/toolkit_advice.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

constexpr int insufficient_driver_number = 35;

Target target_of(const LogFacts& facts) { return {ImageKind::cubin, facts.sm}; }

std::string build_for_gpu(const LogFacts& facts) {
  return facts.sm != 0 ? "build for this GPU too: " + ways_to_name(target_of(facts))
                       : "build for this GPU too; `cubinet doctor` shows its target, and `cubinet "
                         "plan --gpu NAME` what to compile";
}

void add_built_targets(Diagnostic& diagnostic, const LogFacts& facts) {
  const auto names = transformed(facts.targets, [](auto& target) { return to_string(target); });
  diagnostic.notes.push_back("the log shows code for " + list_in_words(names));
  if (facts.sm == 0) return;
  const auto fitting = std::ranges::find_if(facts.targets, [&](const Target& target) {
    return judge_target(target, {facts.sm}).fit == Fit::yes;
  });
  diagnostic.notes.push_back(
      fitting != facts.targets.end()
          ? to_string(*fitting) + " would serve, so look for a library or file built without it"
          : "none of it serves: machine code runs only within its major version, and PTX only on "
            "GPUs at least as new as its target");
}

Diagnostic rejected_image(const LogFacts& facts) {
  Diagnostic diagnostic = from_page(code::image_rejected);
  if (!facts.driver.stated() || facts.sm == 0) return diagnostic;
  const Device device{facts.sm, facts.driver};
  for (const Compression compression : {Compression::none, Compression::zstd}) {
    const ImageTraits image{target_of(facts), facts.toolkit, {}, compression};
    if (const auto [fit, reason] = judge(image, device); fit == Fit::no) {
      diagnostic.notes = {fmt::format("the log shows {}; a likely cause: {}",
                                      describe(facts.driver), explain(reason, image, device))};
      break;
    }
  }
  return diagnostic;
}

}  // namespace

Diagnostic no_image(const LogFacts& facts) {
  const std::string name = to_string(target_of(facts));
  Diagnostic diagnostic{
      .code = code::no_usable_image,
      .problem = fmt::format("the program, or a library in it, has no code that runs on this GPU{}",
                             facts.sm != 0 ? " (" + name + ")" : ""),
      .helps = {build_for_gpu(facts)}};
  if (!facts.targets.empty()) add_built_targets(diagnostic, facts);
  if (facts.sm != 0) {
    const auto first = fleet::first_toolkit_with(target_of(facts));
    if (const auto last = fleet::last_toolkit_with(facts.sm))
      diagnostic.helps.push_back(
          fmt::format("for a prebuilt package, take a build for CUDA {} or earlier: later toolkits "
                      "have dropped {}",
                      *last, name));
    else if (first && *first > facts.toolkit)
      diagnostic.helps.push_back(fmt::format(
          "for a prebuilt package, take a build for CUDA {} or later: {} cannot compile for {}",
          *first, facts.toolkit.known() ? "CUDA " + to_string(facts.toolkit) : "an earlier toolkit",
          name));
  }
  diagnostic.helps.push_back(
      facts.sm != 0
          ? fmt::format("`cubinet check PATH --gpu {}` names the file, in a package or a whole "
                        "environment",
                        name)
          : "on that machine, `cubinet doctor PATH` names the file, in a package or a whole "
            "environment");
  return diagnostic;
}

Diagnostic unreadable_ptx(Version ptx, Version newest, const LogFacts& facts) {
  Diagnostic diagnostic{.code = code::ptx_too_new,
                        .problem = "the PTX comes from a toolkit newer than the driver"};
  Version toolkit = facts.toolkit;
  Driver driver = facts.driver;
  if (ptx.known() && newest.known()) {
    diagnostic.problem =
        fmt::format("PTX {} was given to a driver or ptxas that reads up to {}", ptx, newest);
    toolkit = first_cuda_compiling(ptx).value_or(Version{});
    driver = Driver::from_cuda(first_cuda_compiling(newest).value_or(Version{}));
  }
  // The log's toolkit is then not the one that built the code.
  if (driver.stated() && toolkit <= driver.cuda) toolkit = {};
  if (toolkit.known())
    diagnostic.notes.push_back(
        fmt::format("PTX from CUDA {} needs {}", toolkit, describe_driver_for(toolkit)));
  if (driver.stated())
    diagnostic.notes.push_back(
        fmt::format("{} compiles PTX from toolkits up to CUDA {}", describe(driver), driver.cuda));
  diagnostic.notes.emplace_back(
      "a driver turns to PTX only when it has no machine code for the GPU");
  diagnostic.helps = {
      build_for_gpu(facts),
      fmt::format("or upgrade to {}", toolkit.known() ? describe_driver_for(toolkit)
                                                      : "a driver as new as the toolkit"),
      fmt::format("or build with {}", driver.stated()
                                          ? "CUDA " + to_string(driver.cuda) + " or earlier"
                                          : "a toolkit no newer than `nvidia-smi`'s CUDA version")};
  return diagnostic;
}

Diagnostic insufficient_driver(const LogFacts& facts) {
  Diagnostic diagnostic = from_page(code::old_driver);
  const Version needed = cuda_for_cubins_of(facts.toolkit);
  if (needed.known()) {
    diagnostic.notes.push_back(fmt::format("a CUDA {} program needs {} or later", facts.toolkit,
                                           describe_driver_for(needed)));
    diagnostic.helps = {"install " + describe_driver_for(needed) + " or later"};
  }
  if (facts.driver.stated() && (!needed.known() || facts.driver.cuda < needed)) {
    diagnostic.problem = describe(facts.driver) + " is older than the program's CUDA version needs";
    diagnostic.helps.push_back(
        fmt::format("with this driver, use a build for CUDA {}", facts.driver.cuda));
    return diagnostic;
  }
  diagnostic.problem = "there is no NVIDIA driver, or it is too old for the program's CUDA version";
  diagnostic.notes.emplace_back("the CUDA runtime has the same words for both");
  if (facts.driver.stated())
    diagnostic.notes.push_back(describe(facts.driver) +
                               " would do, so the program probably does not see it");
  diagnostic.helps.insert(diagnostic.helps.begin(),
                          "`cubinet doctor` tells which, and where it looked; in a container, pass "
                          "the GPU in (`--gpus all`)");
  return diagnostic;
}

Diagnostic cause_of(const CudaError& error, const LogFacts& facts) {
  Diagnostic diagnostic = from_page(error.code);
  if (error.code == code::no_usable_image)
    diagnostic = no_image(facts);
  else if (error.code == code::ptx_too_new)
    diagnostic = unreadable_ptx({}, {}, facts);
  else if (error.code == code::image_rejected)
    diagnostic = rejected_image(facts);
  else if (error.number == insufficient_driver_number)
    diagnostic = insufficient_driver(facts);
  else if (error.code == code::cuda_error)
    diagnostic.problem = fmt::format("a CUDA call failed: {}", error.message);
  if (!error.cause.empty()) diagnostic.problem = error.cause;
  if (!error.fix.empty()) diagnostic.helps = {std::string(error.fix)};
  if (error.number == 0) diagnostic.severity = Severity::note;

  std::vector<std::string> names{std::string(error.driver_name), std::string(error.runtime_name)};
  std::erase(names, "");
  diagnostic.notes.push_back(
      fmt::format("CUDA error {} is {}: \"{}\"", error.number, join(names, " or "), error.message));
  return diagnostic;
}

}  // namespace cubinet::diagnose
