// A module of LLVM IR as a graph, from which what nothing reaches can be left out.
//
// Bitcode numbers its types, constants and metadata for the whole module, so one new function
// changes the bits of every other. Here each of those is a node, as is each global. A node has a
// digest of its plain fields, and an edge for each field that stood for another node:
//
//   define @k() { %0 = load i32, @x }       k ─▶ void(), i32, x
//   @x = global i32 7                       x ─▶ i32, 7
//
// layouts.cpp says which fields are which, and which few are left out.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "formats/bitcode/flow.h"
#include "formats/bytes.h"
#include "util/hash.h"

namespace cubinet::formats {

using IrId = uint32_t;

struct IrNode {
  Digest fields;
  std::vector<IrId> edges;
};

struct IrGlobal {
  std::string name;  // may be empty
  bool is_function = false;
  bool is_defined = false;
  bool is_root = false;  // it stays even if no code uses it
  bool is_kernel = false;
  bool is_always_inlined = false;
  bool is_never_inlined = false;
  bool never_returns = false;
  uint64_t alignment = 0;           // of a variable, if it is given
  std::optional<std::string> text;  // of a constant string, without its final NUL

  // Its name is only a count through the module.
  bool is_literal() const {
    return text && !is_root && (name == "$str" || name.starts_with("$str$"));
  }

  // The name without the count through the module that ends those of literals and temporaries.
  // Only this is in its node's digest.
  std::string_view stem() const;

  // Of a function's body.
  size_t instructions = 0;
  uint64_t offset = 0;
  unsigned code_width = 0;
  IrFlow flow;
};

struct IrModule {
  std::vector<IrGlobal> globals;  // in the module's order. They are the first nodes
  std::vector<IrNode> nodes;
  int llvm_version = 0;
  IrId settings = 0;  // the producer, the data layout, the flags and the like
  // For globals and the constants made of them: how the reader reorders the list of their uses.
  std::map<IrId, std::vector<uint64_t>> use_orders;
  bool numbers_its_assembly = false;  // with `%=`, which counts through the module
};

// What stands for a text in the digests.
struct IrSpelling {
  std::function<std::string(std::string_view)> name = [](auto text) { return std::string(text); };
  // For a source file. Without it, positions are left out.
  std::function<std::string(const std::string&)> path;
};

// The names of a function's own values are left out. Throws FormatError, and UnknownFormat for
// anything that cicc is not known to write.
IrModule read_ir(std::string_view bitcode, const IrSpelling& spelling = {});

}  // namespace cubinet::formats
