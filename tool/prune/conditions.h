// When a declaration can matter: which names must be mentioned first.
//
// Mostly that is its own name. But keeping every `swap` would keep every container, so a
// declaration that can apply only to some class also waits for that class. This is safe
// because a type must be named, somewhere, before anything can have it.
#pragma once

#include <string_view>
#include <vector>

#include "prune/declarator.h"

namespace cubinet {

struct Condition {
  std::vector<Symbol> any_of;  // empty if no name is needed
  std::vector<Symbol> all_of;
  bool never = false;
};

class Conditions {
 public:
  // Files under `toolkit_folder` count as system headers.
  Conditions(const TokenizedSource& source, const Brackets& brackets, const Outline& outline,
             std::string_view toolkit_folder);

  Condition of(const Declaration& declaration) const;
  bool is_users(Span span) const;
  bool is_users(const Declaration& declaration) const { return is_users(declaration.span); }
  std::vector<Symbol> classes_in_parameters(const Declaration& declaration) const;

 private:
  // A type that is a class, or a pointer or reference to one.
  struct ClassUse {
    Symbol name = word::end;  // if the type is something else
    bool is_dependent = false;
    bool is_pointer = false;
  };

  void find_class_names();
  bool is_class_in(const Declaration& declaration, Symbol name) const;
  std::vector<ClassUse> class_uses(const Declaration& declaration, Span list) const;
  ClassUse class_use(const Declaration& declaration, Span item) const;
  Condition of_operator(const Declaration& declaration, Condition condition) const;
  std::vector<Symbol> classes_defined_beside(const Declaration& declaration) const;

  const TokenizedSource& source_;
  const Brackets& brackets_;
  const Outline& outline_;
  std::vector<bool> origin_is_users_;
  std::vector<bool> is_class_;  // and nothing else, wherever it is declared
  std::vector<bool> is_namespace_;
};

}  // namespace cubinet
