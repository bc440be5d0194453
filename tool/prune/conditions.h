// When a declaration can matter: which names must be mentioned first.
//
// Mostly that is its own name. But keeping every `swap` would keep every container, so a
// declaration that can apply only to some class also waits for that class. This is safe
// because a type must be named, somewhere, before anything can have it.
#pragma once

#include <map>
#include <vector>

#include "prune/authors.h"
#include "prune/outline.h"

namespace cubinet {

struct Condition {
  std::vector<Symbol> any_of;  // empty if no name is needed
  std::vector<Symbol> all_of;
  bool never = false;
};

class Conditions {
 public:
  Conditions(const TokenizedSource& source, const Brackets& brackets, const Outline& outline,
             const Authors& authors);

  Condition of(const Declaration& declaration) const;
  std::vector<Symbol> classes_in(const Declaration& declaration, Span part) const;
  const Brackets& brackets() const { return brackets_; }
  const Authors& authors() const { return authors_; }

 private:
  // A type that is a class, or a pointer or reference to one.
  struct ClassUse {
    Symbol name = word::end;  // if the type is something else
    bool is_dependent = false;
    bool is_pointer = false;
  };

  void find_class_names();
  void find_conversions(const Declaration& declaration);
  bool is_class_in(const Declaration& declaration, Symbol name) const;
  std::vector<ClassUse> class_uses(const Declaration& declaration, Span list) const;
  ClassUse class_use(const Declaration& declaration, Span item) const;
  Condition of_operator(const Declaration& declaration, Condition condition) const;
  std::vector<Symbol> with_convertible_classes(std::vector<Symbol> classes) const;
  std::vector<Symbol> classes_defined_beside(const Declaration& declaration) const;

  const TokenizedSource& source_;
  const Brackets& brackets_;
  const Outline& outline_;
  const Authors& authors_;
  std::vector<bool> is_class_;  // and nothing else, wherever it is declared
  std::vector<bool> is_namespace_;
  // For a class of a user's, what its converting constructors take. word::end is anything.
  std::multimap<Symbol, Symbol> made_from_;
};

}  // namespace cubinet
