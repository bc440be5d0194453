#pragma once

namespace cubinet::inline util {

// The base of a class whose destructor must run only once.
struct NonCopyable {
  NonCopyable() = default;
  NonCopyable(const NonCopyable&) = delete;
  NonCopyable& operator=(const NonCopyable&) = delete;
};

}  // namespace cubinet::inline util
