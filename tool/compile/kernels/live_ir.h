// Finds the IR that can reach cicc's output, and gives it a digest that nothing else changes.
#pragma once

#include <set>
#include <unordered_map>

#include "formats/bitcode/ir.h"

namespace cubinet::compile {

// The nodes that some roots lead to. They are numbered as they are met, so that their digest
// does not depend on what else is in the module.
class Closure {
 public:
  using IrId = formats::IrId;

  // From a function to what it uses.
  using Edges = std::set<std::pair<IrId, IrId>>;

  Closure(const formats::IrModule& module, const std::vector<IrId>& roots,
          bool stops_at_globals = false, const Edges& not_followed = {});

  const std::vector<IrId>& globals() const { return globals_; }
  const std::vector<IrId>& nodes() const { return nodes_; }
  bool contains(IrId node) const { return numbers_.contains(node); }
  size_t number_of(IrId node) const { return numbers_.at(node); }
  Digest digest() const { return hasher_.finish(); }
  // Without the order of the functions, or the counts in names. Dead code can change both.
  Digest digest_without_order() const { return without_order_; }

 private:
  size_t meet(IrId node);

  std::unordered_map<IrId, size_t> numbers_;
  std::vector<IrId> nodes_;
  std::vector<IrId> globals_;
  Hasher hasher_;
  Digest without_order_;
};

// The kernels, and the other globals that stay even if no code uses them.
std::vector<formats::IrId> roots_of(const formats::IrModule& module);

// The same for two modules that differ only in what the roots do not reach.
Digest digest_of_live_ir(const formats::IrModule& module);

}  // namespace cubinet::compile
