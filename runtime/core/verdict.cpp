#include "core/verdict.h"

#include <algorithm>

namespace cubinet {
namespace {

constexpr std::string_view verdict_names[] = {"native",  "jit",  "unknown",
                                              "partial", "stub", "fails"};

}  // namespace

std::string_view to_string(Verdict verdict) { return verdict_names[static_cast<size_t>(verdict)]; }

std::optional<Verdict> parse_verdict(std::string_view text) {
  const auto* found = std::ranges::find(verdict_names, text);
  if (found == std::end(verdict_names)) return std::nullopt;
  return static_cast<Verdict>(found - verdict_names);
}

Verdict verdict_of(ImageKind kind, Fit fit) {
  if (fit != Fit::yes) return fit == Fit::no ? Verdict::fails : Verdict::unknown;
  return needs_jit(kind) ? Verdict::jit : Verdict::native;
}

Verdict verdict_of(const std::vector<Candidate>& ranked) {
  if (ranked.empty()) return Verdict::fails;
  return verdict_of(ranked[0].image->traits.target.kind, ranked[0].judgement.fit);
}

std::optional<Verdict> verdict_of(const Module& module, const Device& device) {
  if (!has_kernels(module)) return std::nullopt;
  const Verdict verdict = verdict_of(rank_images(module, device));
  if (verdict == Verdict::fails && is_declared_gap(module, device.sm)) return std::nullopt;
  return verdict;
}

void VerdictSum::add(Verdict module) {
  (may_run(module) ? any_may_run_ : any_fails_) = true;
  if (may_run(module)) worst_ = std::max(worst_, module);
}

void VerdictSum::add_unreadable() { worst_ = std::max(worst_, Verdict::unknown); }

Verdict VerdictSum::total() const {
  if (!any_fails_) return worst_;
  return any_may_run_ ? std::max(worst_, Verdict::partial) : Verdict::fails;
}

}  // namespace cubinet
