#include "compile/slice/namespaces.h"

namespace cubinet::compile {

NamespaceId Namespaces::open(NamespaceId parent, Symbol name, bool is_inline) {
  if (const Set known = find({parent}, name); !known.empty()) return *known.begin();
  const auto id = is_inline ? parent : static_cast<NamespaceId>(entries_.size());
  if (!is_inline) entries_.push_back({parent});
  names_[name].emplace(parent, id);
  return id;
}

void Namespaces::add_alias(NamespaceId scope, Symbol name, const Set& targets) {
  for (const NamespaceId target : targets) names_[name].emplace(scope, target);
}

void Namespaces::add_directive(NamespaceId scope, const Set& targets) {
  entries_[scope].used.insert(targets.begin(), targets.end());
  searched_in_.clear();
  searched_from_.clear();
}

const Namespaces::Set& Namespaces::searched_in(NamespaceId space) const {
  Set& searched = searched_in_[space];
  if (!searched.empty()) return searched;
  for (std::vector<NamespaceId> next{space}; !next.empty();) {
    const NamespaceId id = next.back();
    next.pop_back();
    if (searched.insert(id).second)
      next.insert(next.end(), entries_[id].used.begin(), entries_[id].used.end());
  }
  return searched;
}

const Namespaces::Set& Namespaces::searched_from(NamespaceId scope) const {
  Set& searched = searched_from_[scope];
  if (!searched.empty()) return searched;
  for (NamespaceId id = scope;; id = entries_[id].parent) {
    searched.insert(searched_in(id).begin(), searched_in(id).end());
    if (id == global) return searched;
  }
}

Namespaces::Set Namespaces::find(const Set& searched, Symbol name) const {
  Set found;
  if (const auto named = names_.find(name); named != names_.end())
    for (const auto& [parent, id] : named->second)
      if (searched.contains(parent)) found.insert(id);
  return found;
}

}  // namespace cubinet::compile
