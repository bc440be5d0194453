// Puts a selection into words: each image with its reason and, if none served, the
// cause and the fix. A real load and a prediction give the same account.
#pragma once

#include <string>
#include <string_view>

#include "core/selection.h"
#include "loader/open_bundle.h"

namespace cubinet::loader {

struct Cause {
  cubinet_status status = CUBINET_ERROR_NO_IMAGE;
  std::string help;
};

// `owner` is what has the fleet. The help is empty unless the driver is what keeps the image out.
Cause cause_of(const Candidate& candidate, const Device& device, std::string_view owner = "bundle");
std::string build_for(const Device& device, std::string_view owner = "bundle");

class Diagnosis {
 public:
  // `gpu` is its label. All three must outlive the diagnosis.
  Diagnosis(const cubinet_kernel& kernel, std::string_view gpu, const Device& device)
      : kernel_(kernel), gpu_(gpu), device_(device) {}

  // Call one of these for each candidate, best first.
  void add_judged(const Candidate& candidate);
  void add_rejected(const Candidate& candidate, const Attempt& attempt);
  void add_passed_over(const Candidate& candidate, const Image& in_use);

  std::string success(const Candidate& chosen) const;
  Failure failure() const;

 private:
  void add_note(const Candidate& candidate, Words reason);
  void blame(cubinet_status status, Words help);

  const cubinet_kernel& kernel_;
  std::string_view gpu_;
  const Device& device_;
  std::string notes_;
  std::string help_;
  cubinet_status status_ = CUBINET_ERROR_NO_IMAGE;
  int driver_error_ = 0;
};

}  // namespace cubinet::loader
