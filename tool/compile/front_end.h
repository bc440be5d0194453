// Runs cicc's first half for `fast` mode, on a source or on a slice of it.
#pragma once

#include "compile/kernels/module_order.h"
#include "compile/slice/slice.h"
#include "compile/split_cicc.h"

namespace cubinet::compile {

struct FrontEndRun {
  // The key is the text's tokens, with their positions only where those can reach a result.
  FrontEndRun(const toolkit::Stage& cicc, const Graph& graph, const Compilation& compilation,
              const Slice* slice = nullptr);

  // The stage's result. Nothing if only a run of cicc as a whole can give nvcc's messages.
  std::optional<ActionResult> optimise(const toolkit::Stage& cicc,
                                       const Compilation& compilation) const;

  ActionResult result;
  std::string stubs;
  std::optional<Bitcode> bitcode;    // unless it failed
  std::optional<ModuleOrder> order;  // if that can be read
};

// The first line of each, without its position, which a cached run may have had elsewhere.
std::set<std::string> messages_in(const ActionResult& result);

}  // namespace cubinet::compile
