// Gives PTX that was made from a slice the order and the names that the whole source would.
//
// cicc emits every function that any code has used, and numbers literals as it meets them. Dead
// code thus decides the names and the order of the variables in live code, and with them the
// addresses in the machine code:
//
//   whole source   $str "live"   $str$1 "dead"   $str$2 "also live"
//   slice          $str "also live"   $str$1 "live"
//
// The witness has both modules, so it shows what to undo for the other targets.
#pragma once

#include "compile/kernels/groups.h"

namespace cubinet::compile {

// Of all that can reach the output, apart from what ModuleOrder restores or refuses.
Digest digest_of_meaning(const formats::IrModule& module);

class ModuleOrder {
 public:
  explicit ModuleOrder(const formats::IrModule& module);

  const std::vector<std::string>& kernels() const { return kernels_; }
  size_t instructions() const { return instructions_; }

  // `ptx` was made from this module, which is another target's version of `slice`. Throws
  // CannotSplice if the witness does not tell.
  std::string restore(std::string_view ptx, const ModuleOrder& slice,
                      const ModuleOrder& whole) const;

 private:
  class Restorer;

  struct Global {
    std::string name;
    std::string stem;
    std::optional<std::string> text;
    std::string identity;  // the same in any module that has it
  };

  const Global* find(const Global& of_another) const;

  std::vector<Global> live_;                   // in the module's order
  std::map<std::string, size_t> by_identity_;  // into `live_`
  std::vector<Global> literals_;               // live or not
  std::vector<std::string> kernels_;
  size_t instructions_ = 0;  // that are live
  int llvm_version_ = 0;
};

}  // namespace cubinet::compile
