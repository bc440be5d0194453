// Finds the classes without which an overload or a specialisation is of no use.
//
//   template <class T> void swap(list<T>&, list<T>&);   // list
//   template <> struct hash<Tensor>;                    // Tensor
//   template <class T> int abs(T);                      // none
//
// Libraries overload a few names for many classes, so keeping every overload would keep every
// class. This is a guess, since an argument may convert to a class that no code names.
#pragma once

#include "compile/slice/outline.h"

namespace cubinet::compile {

class NeededClasses {
 public:
  explicit NeededClasses(const Outline& outline);

  std::vector<Symbol> to_specialise(const Declaration& declaration) const;
  // With `only_deduced`, those that nothing can convert to.
  std::vector<Symbol> to_call(const Declaration& function, bool only_deduced) const;

 private:
  enum Kind : uint8_t { class_name = 1, alias_name = 2, other_name = 4 };

  std::vector<Symbol> in_list(const Declaration& declaration, Span list, uint8_t kinds,
                              bool only_deduced) const;
  Symbol in_item(const Declaration& declaration, Span item, uint8_t kinds, bool only_deduced) const;

  const Outline& outline_;
  const TokenizedSource& source_;
  std::vector<uint8_t> kinds_;  // by symbol, of all that is declared under it
};

}  // namespace cubinet::compile
