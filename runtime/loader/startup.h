// Holds the manifests in this process against this machine, before anything is launched.
//
// A failure here may make a program quit, so it is given only when it is certain. Code that
// differs from its manifest, or that goes through a device link, gets `unknown` instead.
#pragma once

#include "loader/failure.h"

namespace cubinet::loader {

struct Answer {
  cubinet_verdict verdict = CUBINET_VERDICT_UNKNOWN;
  Failure account{CUBINET_OK};  // has another status only if the verdict is `fails`
};

// `device` may be CUBINET_ANY_DEVICE. Both throw Failure if the machine has no usable driver.
Answer check_process(int device);
// `target` may be null.
Answer check_source(const char* target, std::string_view source, int device);

}  // namespace cubinet::loader
