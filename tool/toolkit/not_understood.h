// Thrown wherever the pipeline cannot be sure of matching nvcc.
#pragma once

#include <stdexcept>

namespace cubinet::toolkit {

// what() is the reason, in a few words that many commands share.
class NotUnderstood : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cubinet::toolkit
