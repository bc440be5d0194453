// A client of GNU Make's jobserver protocol, which Ninja also speaks.
//
// Every job may run one process for free; each further one needs a token.
#pragma once

#include "util/files.h"

namespace cubinet::compile {

class Jobserver {
 public:
  // From MAKEFLAGS; empty if there is none. Call before opening any file, since Make
  // names descriptors even to the jobs that it does not pass them to.
  static std::optional<Jobserver> inherit();

  // Never waits. A jobserver that was named but not passed on has no tokens.
  std::optional<char> try_take() const;
  void give_back(char token) const;

 private:
  Descriptor pipe_;
};

}  // namespace cubinet::compile
