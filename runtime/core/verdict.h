// Says in one word how code fares on a device, and adds such words up.
//
// The loader, the startup check and the auditor all count here, so that `partial` means the same
// in a report as in a running program. A whole is as good as its worst module, except that it
// fails only if every module does:
//
//   native + jit = jit      native + fails = partial      fails + fails = fails
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/selection.h"

namespace cubinet {

// Best first. Only the auditor, which reads the kernels' code, finds stubs.
enum class Verdict { native, jit, unknown, partial, stub, fails };

std::string_view to_string(Verdict verdict);
std::optional<Verdict> parse_verdict(std::string_view text);

// For one image: `native`, `jit`, `unknown` or `fails`.
Verdict verdict_of(ImageKind kind, Fit fit);
// For the image that the loader would try first.
Verdict verdict_of(const std::vector<Candidate>& ranked);
// Empty if the module does not count: it has no kernels, or leaves the GPU out on purpose.
std::optional<Verdict> verdict_of(const Module& module, const Device& device);

constexpr bool may_run(std::optional<Verdict> verdict) {
  return verdict.value_or(Verdict::fails) != Verdict::fails;
}

class VerdictSum {
 public:
  void add(Verdict module);
  // For bytes that cannot be read. They spoil a pass, but do not soften a failure.
  void add_unreadable();

  // `native` if nothing was added.
  Verdict total() const;
  bool any_fails() const { return any_fails_; }
  bool any_may_run() const { return any_may_run_; }

 private:
  Verdict worst_ = Verdict::native;  // of what does not fail
  bool any_fails_ = false;
  bool any_may_run_ = false;
};

}  // namespace cubinet
