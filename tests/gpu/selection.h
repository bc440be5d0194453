// How the runner divides a program's work into steps, so that each has a process of its own.
//
//   PROGRAM ARGUMENT... --list         prints a line `step  NAME` for each step, and runs none
//   PROGRAM ARGUMENT... --step NAME    runs that one
//   PROGRAM ARGUMENT...                runs them all
#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace cubinet::kit {

class Selection {
 public:
  Selection(int argc, char** argv) : arguments_(argv + 1, argv + argc) {
    // A step that is killed keeps the lines that it has printed.
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    const size_t count = arguments_.size();
    if (count >= 1 && arguments_.back() == "--list") {
      is_listing_ = true;
      arguments_.pop_back();
    } else if (count >= 2 && arguments_[count - 2] == "--step") {
      only_ = arguments_.back();
      arguments_.resize(count - 2);
    }
  }

  // Those that are the program's own.
  const std::vector<std::string>& arguments() const { return arguments_; }
  bool is_listing() const { return is_listing_; }
  bool is_everything() const { return !is_listing_ && only_.empty(); }

  // Tells whether to run the step now. A program offers every step that it has.
  bool offer(const std::string& name) {
    if (is_listing_) std::printf("step  %s\n", name.c_str());
    was_offered_ |= name == only_;
    return is_everything() || name == only_;
  }

  // For the end of the program, so that a misspelt step does not pass.
  void expect_found() const {
    if (!only_.empty() && !was_offered_)
      throw std::invalid_argument("there is no step `" + only_ + "`; --list shows them");
  }

 private:
  std::vector<std::string> arguments_;
  std::string only_;
  bool is_listing_ = false;
  bool was_offered_ = false;
};

// Thrown by a check or a question that this machine or this build cannot settle.
struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace cubinet::kit
