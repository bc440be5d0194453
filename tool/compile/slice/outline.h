// A preprocessed source, cut into its namespaces and their declarations.
#pragma once

#include "compile/slice/namespaces.h"
#include "compile/slice/symbol_index.h"

namespace cubinet::compile {

// One pair of braces: of a namespace, or of `extern "C"`. The first is the file.
struct Block {
  Span head;
  uint32_t close = 0;
  uint32_t parent = 0;
  NamespaceId scope = Namespaces::global;
  bool is_unnamed = false;  // or lies within one that is
  // It decides `inline` or an attribute for the namespace, or its place in the order of all.
  bool matters_empty = false;
};

struct Outline {
  // Throws CannotSlice.
  explicit Outline(std::string_view preprocessed);
  Outline(const Outline&) = delete;
  Outline& operator=(const Outline&) = delete;

  // The namespaces that `a::b` means in that scope, if it starts at the token.
  Namespaces::Set namespaces_at(uint32_t token, const Namespaces::Set& searched) const;

  TokenizedSource source;
  Brackets brackets;
  std::vector<Declaration> declarations;
  std::vector<Block> blocks;
  Namespaces namespaces;
  // A member that is defined outside its class is listed under the class.
  SymbolIndex declared_by;
};

}  // namespace cubinet::compile
