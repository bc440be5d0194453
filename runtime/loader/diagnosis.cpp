#include "loader/diagnosis.h"
#include "core/verdict.h"

namespace cubinet::loader {

std::string build_for(const Device& device, std::string_view owner) {
  return join({"add sm_", number(device.sm), " to the ", owner, "'s fleet and rebuild it"});
}

Cause cause_of(const Candidate& candidate, const Device& device, std::string_view owner) {
  const auto [fit, reason] = candidate.judgement;
  if (fit != Fit::no ||
      (candidate.kernel != nullptr && judge_launch_needs(*candidate.kernel, device).fit == Fit::no))
    return {};
  if (reason == Reason::jit_disabled) {
    const char* variable = variable_disabling_jit();
    return {CUBINET_ERROR_JIT_DISABLED,
            join({"unset ", variable ? variable : "CUDA_DISABLE_PTX_JIT", ", or ",
                  build_for(device, owner)})};
  }
  if (reason == Reason::driver_dropped_gpu || reason == Reason::driver_lacks_gpu)
    return {CUBINET_ERROR_NO_IMAGE, "use a driver that has this GPU"};
  if (!newer_driver_helps(reason)) return {};
  return {
      reason == Reason::ptx_too_new ? CUBINET_ERROR_PTX_TOO_NEW : CUBINET_ERROR_IMAGE_TOO_NEW,
      join({"install ", describe_driver_for(least_cuda(candidate.image->traits, device.sm)),
            " or later, or add this GPU and driver to the ", owner, "'s fleet and rebuild it"})};
}

void Diagnosis::add_note(const Candidate& candidate, Words reason) {
  add_line(notes_, "note",
           {to_string(candidate.image->traits.target), " of `", candidate.variant->source,
            "`: ", join(reason)});
}

// The best image that was kept out by something other than its target names the cause.
void Diagnosis::blame(cubinet_status status, Words help) {
  if (!help_.empty()) return;
  status_ = status;
  help_ = join(help);
}

void Diagnosis::add_judged(const Candidate& candidate) {
  add_note(candidate, {explain(candidate, device_)});
  if (const Cause cause = cause_of(candidate, device_); !cause.help.empty())
    blame(cause.status, {cause.help});
}

void Diagnosis::add_rejected(const Candidate& candidate, const Attempt& attempt) {
  add_note(candidate, {"the driver rejected it: ", attempt.reason});
  if (help_.empty()) driver_error_ = attempt.result;
  switch (attempt.result) {
    case cu::jit_compilation_disabled:
      blame(CUBINET_ERROR_JIT_DISABLED, {"unset CUDA_DISABLE_PTX_JIT, or ", build_for(device_)});
      break;
    case cu::jit_compiler_not_found:
      blame(CUBINET_ERROR_JIT_DISABLED,
            {"install the driver's libnvidia-ptxjitcompiler.so.1, or ", build_for(device_)});
      break;
    case cu::unsupported_ptx_version:
      blame(CUBINET_ERROR_PTX_TOO_NEW, {"install a newer driver, or ", build_for(device_)});
      break;
    default:
      blame(CUBINET_ERROR_IMAGE_REJECTED,
            {"see that CUDA_FORCE_PTX_JIT is unset and the driver is current, or add this GPU and "
             "driver to the bundle's fleet and rebuild it"});
  }
}

void Diagnosis::add_passed_over(const Candidate& candidate, const Image& in_use) {
  add_note(candidate, {"this GPU already runs the variant's ", to_string(in_use.traits.target),
                       " image, and a second would have its own device variables"});
  blame(CUBINET_ERROR_NO_IMAGE,
        {"move the kernel to a module of its own, or ", build_for(device_)});
}

std::string Diagnosis::success(const Candidate& chosen) const {
  return join({kernel_.label(), " uses ", to_string(chosen.image->traits.target), " of `",
               chosen.variant->source, "` on ", gpu_, " with ", describe(device_.driver)}) +
         notes_;
}

Failure Diagnosis::failure() const {
  const bool is_gap = is_declared_gap(*kernel_.module->manifest, device_.sm);
  std::string message =
      join({kernel_.label(), is_gap ? " is left out on purpose for " : " has no usable image for ",
            gpu_, " with ", describe(device_.driver)}) +
      notes_;
  if (is_gap) {
    add_line(message, "help",
             {"the module is optional: take another path on this GPU, or give it a variant"});
    return {CUBINET_ERROR_DECLARED_GAP, std::move(message)};
  }
  std::string help = build_for(device_) + ", with a variant that this GPU can run";
  const auto images = rank_images(*kernel_.module->manifest, device_);
  if (may_run(verdict_of(images)) &&
      images[0].image->find_kernel(kernel_.names->symbol) == nullptr) {
    const std::string target = to_string(images[0].image->traits.target);
    add_line(message, "note",
             {"this GPU runs the ", target, " image of `", images[0].variant->source,
              "`, which lacks the kernel"});
    help = "define it for " + target + " too, or take another path on this GPU";
  }
  add_line(message, "help", {help_.empty() ? help : help_});
  return {status_, std::move(message), driver_error_};
}

}  // namespace cubinet::loader
