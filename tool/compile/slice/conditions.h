// When a declaration can matter: which names must be mentioned first.
//
// Outside the platform, any one name that it might declare is enough. An operator has no
// name, so it always stays, and so does whatever is not plainly understood.
//
// The platform is too large for that: keeping every `swap` would keep every container. So
// there a declaration that can apply only to some class also waits for that class, since
// a type must be named, somewhere, before anything can have it:
//
//   template <class T> void swap(list<T>&, list<T>&);  // waits for `swap` and `list`
#pragma once

#include <vector>

#include "compile/slice/file_kinds.h"
#include "compile/slice/outline.h"

namespace cubinet::compile {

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
  const Brackets& brackets() const { return brackets_; }
  const Authors& authors() const { return authors_; }

 private:
  // A type that is a class, or a pointer or reference to one.
  struct ClassUse {
    Symbol name = word::end;  // if the type is something else
    bool is_dependent = false;
    bool is_pointer = false;
  };

  Condition by_name(const Declaration& declaration) const;
  Condition by_name_and_class(const Declaration& declaration) const;
  Condition of_operator(const Declaration& declaration) const;

  void find_class_names();
  Symbol class_behind_alias(const Declaration& alias) const;
  bool is_class_in(const Declaration& declaration, Symbol name) const;
  std::vector<Symbol> classes_in(const Declaration& declaration, Span part) const;
  std::vector<ClassUse> class_uses(const Declaration& declaration, Span list) const;
  ClassUse class_use(const Declaration& declaration, Span item) const;
  std::vector<Symbol> classes_defined_beside(const Declaration& declaration) const;

  const TokenizedSource& source_;
  const Brackets& brackets_;
  const Outline& outline_;
  const Authors& authors_;
  std::vector<bool> is_class_;  // and nothing else, wherever it is declared
  std::vector<bool> is_namespace_;
};

}  // namespace cubinet::compile
