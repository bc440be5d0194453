// Runs cicc as its front end and then its optimiser, so that the second has a key of its own.
//
//   k.ii ─▶ front end ─▶ k.bc ─▶ optimiser ─▶ k.ptx
//
// The optimiser is given the bitcode as it stands. Its key is the IR that the kernels can reach,
// without positions unless they were asked for. So a comment, host code, another folder or a
// header that no kernel uses costs a run of the front end, and nothing more.
#pragma once

#include "compile/compilation.h"
#include "formats/bitcode/ir.h"

namespace cubinet::compile {

// Has the action of a stage of cicc run in halves, where that is known to give the same result.
// Where it is not, or if a half fails, cicc runs whole and the statistics say why.
//
// Outside `exact` mode, the optimiser runs by kernel.
void run_in_halves(Action& action, const toolkit::Stage& cicc, const Compilation& compilation);

// Why the stage's action cannot run in halves, or empty.
std::string obstacle_to_halves(const Action& whole, const toolkit::Stage& cicc,
                               const Compilation& compilation);

// The first half of a stage's action. Its result has bitcode in the place of PTX.
Action front_end_of(Action whole, const toolkit::Stage& cicc);

// Where the launch stubs are among the stage's outputs. With `-ptx` there are none.
std::optional<size_t> index_of_stubs(const toolkit::Stage& cicc);

// What a run of the first half made.
struct Bitcode {
  Bitcode(const Action& front_end, const ActionResult& result, const toolkit::Stage& cicc,
          const Compilation& compilation);

  File file;
  File module_id;                           // if it can be left out of keys
  std::optional<formats::IrModule> module;  // if it can be read
};

ActionResult run_optimiser(const Bitcode& bitcode, const toolkit::Stage& cicc,
                           const Compilation& compilation);

}  // namespace cubinet::compile
