// What cubinet-scan sees in one source for one target.
//
// These are plain facts, with no judgement: comparing them and writing headers needs no
// LLVM. They cross from that program to cubinet, and into the cache, as JSON.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cubinet::bundle::facts {

// With every typedef resolved.
struct Type {
  enum class Kind { builtin, pointer, array, defined, other };

  Kind kind = Kind::other;
  std::string name;        // as C++ spells it; for `defined`, a key of View::definitions
  std::string qualifiers;  // `const`, `volatile`, both or neither
  uint64_t size = 0;       // zero if incomplete
  uint64_t alignment = 0;
  std::vector<Type> element;  // one, for a pointer or an array
};

struct TemplateArgument {
  Type type;          // the argument, or the type of its value
  std::string value;  // an integer; empty for a type
};

struct Field {
  std::string name;  // empty for an anonymous struct or union
  Type type;
  uint64_t bit_offset = 0;
  uint64_t bit_width = 0;  // of a bit-field
  bool is_public = true;
  std::string initial;  // its default, if that is a number
};

struct Enumerator {
  std::string name;
  std::string value;
};

struct Namespace {
  std::string name;  // empty if anonymous
  bool is_inline = false;
};

// A struct, class, union or enum.
struct Definition {
  std::string keyword;  // `struct`, `class`, `union`, `enum` or `enum class`
  std::vector<Namespace> namespaces;
  std::string identifier;
  std::string local_name;  // in its namespace: `Outer::Box<float>`
  std::vector<TemplateArgument> arguments;
  std::string location;
  bool in_header = false;
  bool can_be_declared = false;  // ahead of its definition, by another file
  bool has_hidden_fields = false;
  std::vector<Field> fields;  // those of its bases first
  std::string underlying;
  std::vector<Enumerator> enumerators;
};

struct Parameter {
  std::string name;
  Type type;
};

struct Kernel {
  std::string symbol;  // Clang's, which is not always nvcc's
  std::string name;    // `ops::fill<float>`
  std::vector<Namespace> namespaces;
  std::string identifier;
  std::vector<TemplateArgument> arguments;
  std::vector<Parameter> parameters;
  std::string location;
  bool in_system_header = false;
  bool is_empty = false;  // neither it nor anything that it calls has an effect
  std::string guard;      // where an empty one asks for the target, if it does
};

struct View {
  std::string errors;  // Clang's own words; if there are any, nothing was learned
  bool lacks_a_file = false;
  std::vector<Kernel> kernels;
  std::map<std::string, Definition> definitions;

  bool asks_for_target = false;  // the user's own code does, so another view may differ
  std::string fingerprint;       // of the user's own tokens; only with `--preprocess`

  std::vector<std::string> files;
  std::vector<std::string> search_path;
  std::vector<std::string> libraries;  // of the parser
};

std::string write_view(const View& view);
// Throws std::exception.
View read_view(std::string_view json);

}  // namespace cubinet::bundle::facts
