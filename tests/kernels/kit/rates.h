// A measured speed, as people and the record get it.
#pragma once

#include <iomanip>
#include <sstream>

#include "findings.h"
#include "kit/card.h"

namespace cubinet::checks {

inline std::string decimal(double value, int places) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(places) << value;
  return text.str();
}

struct Rate {
  int size;
  double flops;
  double seconds;

  double tflops() const { return 1e-12 * flops / seconds; }
  std::string text() const {
    return decimal(1e3 * seconds, 3) + " ms, " + decimal(tflops(), 3) + " TFLOP/s";
  }
  kit::Findings findings() const {
    return {{"size", size}, {"ms", 1e3 * seconds}, {"tflops", tflops()}};
  }
};

// Later reports under the same name add to the earlier ones.
inline void report_timing(const Card& card, const std::string& name, kit::Findings timing) {
  timing["device"] = card.device();
  kit::report(card.selection(), {{"timings", {{name + card.suffix(), timing}}}});
}

}  // namespace cubinet::checks
