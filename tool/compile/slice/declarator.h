// Reads one declaration: where it ends, what it declares, and where its parts are.
//
// This is no parser: it follows brackets and a few keywords, and says when it is in doubt.
#pragma once

#include "compile/slice/brackets.h"

namespace cubinet::compile {

using NamespaceId = uint32_t;

struct Declaration {
  Span span;
  uint32_t block = 0;     // the innermost one around it
  NamespaceId scope = 0;  // where the names in it are looked up
  NamespaceId home = 0;   // where lookups find it
  bool in_library = false;

  std::vector<Symbol> names;       // none for an operator
  std::vector<Symbol> qualifiers;  // `A` and `B` of `void A::B::f()`. Outlines remove namespaces
  uint32_t name_token = 0;
  Span template_head;
  Span specialized_for;  // `<B*>` of `struct A<B*>`, or of `void A<B*>::f()`
  Span parameters;       // of its first function
  Span members;          // between a class's braces
  uint32_t body = 0;     // where a function's body or initialisers start, or zero

  bool is_doubtful = false;  // what follows may be wrong
  bool is_function = false;
  bool is_operator = false;     // found without being named
  bool is_constructor = false;  // or a destructor
  bool is_member = false;       // within its class's braces
  bool is_class = false;        // or an enumeration
  bool is_alias = false;        // or a using-declaration
  bool is_template = false;     // or the member of one
  bool is_instantiation = false;
  bool is_assertion = false;
  bool is_inline = false;
  bool is_constexpr = false;
  bool is_internal = false;  // static, or in an unnamed namespace
  bool is_friend = false;
  bool is_virtual = false;
  bool deduces_type = false;  // from its body

  // By its own attributes.
  bool is_kernel = false;
  bool on_device = false;  // a kernel too
  bool on_host = false;
  bool is_builtin = false;
  bool is_used = false;  // or under a pragma that we do not know

  bool is_outside_its_class() const { return !qualifiers.empty() && !is_alias; }
  // Whether its body can decide a type or a constant in other code.
  bool is_evaluated() const { return is_constexpr || deduces_type; }
  // Whether it has a body that neither runs on the host nor is evaluated.
  bool has_device_only_body() const {
    return body != 0 && on_device && !on_host && !is_evaluated() && !is_doubtful;
  }
};

// Throws CannotSlice.
Declaration read_declaration(const TokenizedSource& source, const Brackets& brackets,
                             uint32_t begin);
// None if the class cannot be read.
std::vector<Declaration> read_members(const TokenizedSource& source, const Brackets& brackets,
                                      const Declaration& owner);

}  // namespace cubinet::compile
