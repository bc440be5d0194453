// The tree of a source's namespaces, and which of them a lookup searches.
//
// An inline or unnamed namespace is one with its parent. Nothing hides anything, and a
// using-directive holds for its whole namespace, so a lookup finds too much rather than too little.
#pragma once

#include <map>
#include <set>

#include "compile/slice/declarator.h"

namespace cubinet::compile {

class Namespaces {
 public:
  using Set = std::set<NamespaceId>;
  static constexpr NamespaceId global = 0;

  size_t size() const { return entries_.size(); }
  NamespaceId open(NamespaceId parent, Symbol name, bool is_inline);
  void add_alias(NamespaceId scope, Symbol name, const Set& targets);
  void add_directive(NamespaceId scope, const Set& targets);

  // Where `space::name` is looked for, and where a bare `name` in that scope is.
  const Set& searched_in(NamespaceId space) const;
  const Set& searched_from(NamespaceId scope) const;
  // The namespaces of that name in any of these.
  Set find(const Set& searched, Symbol name) const;
  bool is_name_of_any(Symbol name) const { return names_.contains(name); }

 private:
  struct Entry {
    NamespaceId parent = global;
    Set used;
  };

  std::vector<Entry> entries_{Entry()};
  std::map<Symbol, std::set<std::pair<NamespaceId, NamespaceId>>> names_;  // where, and which
  mutable std::map<NamespaceId, Set> searched_in_;
  mutable std::map<NamespaceId, Set> searched_from_;
};

}  // namespace cubinet::compile
