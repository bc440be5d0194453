// Stands in for the toolkit's header when a kernel is compiled for the host.
//
// A copy spoils its destination when it starts and arrives only when it is waited for, so
// a kernel that reads too early, or fetches over data still in use, gets a wrong result.
#pragma once

#include <cstring>
#include <list>
#include <utility>
#include <vector>

namespace pipeline {

struct Copy {
  void* to;
  const void* from;
  size_t size;
};

inline thread_local std::vector<Copy> started;
inline thread_local std::list<std::vector<Copy>> committed;

}  // namespace pipeline

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names
inline void __pipeline_memcpy_async(void* to, const void* from, size_t size) {
  std::memset(to, 0xff, size);
  pipeline::started.push_back({to, from, size});
}

inline void __pipeline_commit() {
  pipeline::committed.push_back(std::exchange(pipeline::started, {}));
}

inline void __pipeline_wait_prior(size_t newest) {
  for (; pipeline::committed.size() > newest; pipeline::committed.pop_front())
    for (const auto [to, from, size] : pipeline::committed.front()) std::memcpy(to, from, size);
}
// NOLINTEND(bugprone-reserved-identifier)
