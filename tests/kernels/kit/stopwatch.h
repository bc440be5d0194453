// Times work on the current device.
#pragma once

#include <vector>

#include "kit/rivals.h"

namespace cubinet::checks {

double median(std::vector<double> values);

// The median of several runs, after a warm-up. They are queued back to back, so that the time that
// a library takes on the host is not counted. A small `size` is for trying the kit out, and gets
// one.
double seconds_for(const Work& work, int size);

}  // namespace cubinet::checks
