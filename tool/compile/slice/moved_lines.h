// Makes what cudafe++ wrote for one source fit another, in which the same lines stand elsewhere.
//
//   # 7 "k.cu"               # 9 "k.cu"
//   check(status, 7);   ─▶   check(status, 9);
#pragma once

#include <optional>

#include "compile/slice/host_view.h"

namespace cubinet::compile {

// The views have the same digest, and `before` need have only its lines and numbers. Nothing if a
// line was split or joined, or if a number changed by more or less than its line moved.
std::optional<std::string> move_lines(std::string_view host_code, const HostView& before,
                                      const HostView& now);

}  // namespace cubinet::compile
