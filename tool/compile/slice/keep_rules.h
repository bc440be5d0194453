// Says, for each declaration, which names kept code must mention before it is kept too.
//
// Outside the platform, any one name that it might declare is enough. An operator has no name, so
// it is always kept, and so is any declaration that could not be read with confidence.
//
// The platform is too large for that rule: keeping every `swap` would keep every container. There,
// a declaration that applies only to one class also waits for that class's name, since no value
// can have a type that no kept code mentions:
//
//   template <class T> void swap(list<T>&, list<T>&);  // waits for `swap` and `list`
#pragma once

#include <vector>

#include "compile/slice/outline.h"

namespace cubinet::compile {

struct KeepRule {
  std::vector<Symbol> any_of;  // one of these must be mentioned, unless there are none
  std::vector<Symbol> all_of;  // and each of these
  bool never = false;
};

class KeepRules {
 public:
  KeepRules(const TokenizedSource& source, const Brackets& brackets, const Outline& outline);

  KeepRule of(const Declaration& declaration) const;

 private:
  // A type that is a class, or a pointer or reference to one.
  struct ClassUse {
    Symbol name = word::end;  // if the type is something else
    bool is_dependent = false;
    bool is_pointer = false;
  };

  KeepRule by_name(const Declaration& declaration) const;
  KeepRule by_name_and_class(const Declaration& declaration) const;
  KeepRule of_operator(const Declaration& declaration) const;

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
  std::vector<bool> is_class_;  // and nothing else, wherever it is declared
  std::vector<bool> is_namespace_;
};

}  // namespace cubinet::compile
