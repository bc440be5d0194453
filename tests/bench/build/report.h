// The results as Markdown or JSON: each file's times, and geometric means of speed-ups.
#pragma once

#include <string>

#include "measure.h"

namespace cubinet::bench {

std::string render_markdown(const Results& results, const Choices& choices);
void print_results_json(const Results& results, const Choices& choices);

}  // namespace cubinet::bench
