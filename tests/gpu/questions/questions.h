// What the kit asks the driver: the points on which NVIDIA's texts are silent or disagree, and the
// behaviour that the simulated driver imitates. Any answer is a good one.
#pragma once

#include <span>

#include "questions/asking.h"

namespace cubinet::kit {

struct Question {
  const char* id;  // records and the simulator know it by this, so it never changes
  const char* text;
  // Runs in a process of its own, which has not yet loaded the driver. Throws Skipped if this
  // machine cannot settle the question.
  Answer (*ask)();
};

std::span<const Question> questions();

}  // namespace cubinet::kit
