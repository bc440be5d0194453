// Cuts a translation unit into its declarations at namespace scope.
//
// This is no parser: it follows brackets and a few keywords. A cut in the wrong place
// either makes cicc fail, and the step is redone on the whole source, or joins two declarations,
// which are then kept or dropped together under the names of both.
#pragma once

#include <cstdint>
#include <vector>

#include "compile/slice/brackets.h"

namespace cubinet::compile {

// See file_kinds.h. A third party's file is any other system header.
enum class FileKind { user, third_party, platform };

struct Declaration {
  Span span;
  uint32_t block = 0;  // the innermost one around it
  FileKind file = FileKind::user;

  std::vector<Symbol> names;       // that it may declare; empty if in doubt
  std::vector<Symbol> qualifiers;  // `A` and `B` of `void A::B::f()`
  Span template_head;
  Span specialized_for;  // `<B*>` of `struct A<B*>`
  Span parameters;       // of its first function
  uint32_t body = 0;     // where a function's body starts, or zero

  bool is_function = false;
  bool is_operator = false;  // found without being named
  bool is_class = false;     // or an enumeration
  bool is_alias = false;
  bool is_template = false;
  bool is_instantiation = false;  // explicit, and not `extern`
  bool is_extern_template = false;
  bool is_inline = false;
  bool is_constexpr = false;
  bool is_internal = false;  // static, or in an unnamed namespace
  bool is_assertion = false;

  bool has_kernel = false;       // anywhere within
  bool has_device_code = false;  // anywhere within
  bool on_device = false;        // by its own attributes
  bool is_builtin = false;
  bool always_keep = false;  // `used`, or under a pragma that we do not know

  bool in_platform() const { return file == FileKind::platform; }
};

// One pair of braces: of a namespace, or of `extern "C"`. The first is the file.
struct Block {
  Span head;
  uint32_t close = 0;
  uint32_t parent = 0;
  bool is_first_of_its_namespace = false;  // which decides `inline` and attributes for all
  bool is_unnamed = false;                 // or lies within one that is
  bool is_standard = false;                // within `std`
  std::vector<Symbol> namespaces;          // around its contents, outermost first
  FileKind file = FileKind::user;
};

struct Outline {
  std::vector<Declaration> declarations;
  std::vector<Block> blocks;
  std::vector<Symbol> namespace_names;
};

// Throws CannotSlice.
Outline outline_of(const TokenizedSource& source, const Brackets& brackets);

// Whether the token is a pragma whose effect outlasts the declaration that it is in.
bool is_stateful_pragma(const TokenizedSource& source, size_t token);
bool makes_a_warning_an_error(const TokenizedSource& source, size_t token);

}  // namespace cubinet::compile
