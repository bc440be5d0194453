#include "prune/instantiators.h"

#include <algorithm>

#include "prune/symbol_index.h"

namespace cubinet {
namespace {

bool is_emitted_for_each_use(const Declaration& declaration, const TokenizedSource& source) {
  if (!declaration.has_kernel) return declaration.is_template && is_device_variable(declaration);
  // `auto` parameters make a template too.
  return declaration.is_template || !declaration.is_function ||
         source.count(declaration.parameters, word::auto_) > 0;
}

class Search {
 public:
  Search(const TokenizedSource& source, const Outline& outline, const Conditions& conditions)
      : source_(source),
        all_(outline.declarations),
        conditions_(conditions),
        found_(all_.size()),
        spreads_(all_.size()),
        mentioned_by_(source.names.size()),
        followed_(source.names.size()),
        called_by_earlier_library_(source.names.size()) {}

  std::vector<bool> run() {
    for (uint32_t i = 0; i < all_.size(); ++i)
      if (is_emitted_for_each_use(all_[i], source_)) spread_from(i);
    if (!pending_.empty()) index_mentions(pending_.front());
    while (!pending_.empty()) {
      const uint32_t index = pending_.back();
      pending_.pop_back();
      const std::vector<Symbol> handles = handles_of(all_[index]);
      std::ranges::for_each(handles, [&](Symbol name) { follow(name); });
      if (handles.empty()) std::fill(found_.begin() + index, found_.end(), true);
    }
    return std::move(found_);
  }

 private:
  void spread_from(uint32_t index) {
    if (!spreads_[index]) pending_.push_back(index);
    spreads_[index] = true;
  }

  // A library that comes before every kernel can reach one only through a user's types.
  void index_mentions(uint32_t first_kernel) {
    for (uint32_t i = 0; i < all_.size(); ++i) {
      const bool is_earlier_library = i < first_kernel && !conditions_.is_users(all_[i]);
      for (uint32_t token = all_[i].span.begin; token < all_[i].span.end; ++token) {
        if (!is_name(source_[token])) continue;
        if (!is_earlier_library)
          mentioned_by_.add(source_[token], i);
        else if (source_[token + 1] == '(' && (token == 0 || source_[token - 1] != word::scope))
          called_by_earlier_library_[source_[token]] = true;
      }
    }
  }

  // The names by which other code can bring this declaration into use.
  std::vector<Symbol> handles_of(const Declaration& declaration) const {
    std::vector<Symbol> handles = declaration.names;
    const auto is_called_early = [&](Symbol name) { return called_by_earlier_library_[name]; };
    const bool is_found_by_argument =
        declaration.is_operator ||
        (!declaration.has_kernel && std::ranges::any_of(handles, is_called_early));
    if (is_found_by_argument)
      for (const Symbol name : conditions_.classes_in_parameters(declaration))
        handles.push_back(name);
    // So is a specialisation, such as `std::hash<A>`, by the library that it specialises.
    if (!declaration.is_function)
      for (const Symbol name : conditions_.of(declaration).all_of) handles.push_back(name);
    return handles;
  }

  void follow(Symbol name) {
    if (followed_[name]) return;
    followed_[name] = true;
    mentioned_by_.for_each(name, [&](uint32_t user) {
      found_[user] = true;
      if (passes_on(all_[user], name)) spread_from(user);
    });
  }

  // Whether code that uses this declaration can change what `name` gives.
  bool passes_on(const Declaration& declaration, Symbol name) const {
    if (declaration.is_assertion || declaration.is_instantiation) return false;
    if (declaration.body == 0 || declaration.is_template) return true;
    const Span signature{declaration.span.begin, declaration.body};
    return source_.count(signature, name) > 0 || source_.count(signature, word::auto_) > 0;
  }

  const TokenizedSource& source_;
  const std::vector<Declaration>& all_;
  const Conditions& conditions_;
  std::vector<bool> found_;
  std::vector<bool> spreads_;
  std::vector<uint32_t> pending_;
  SymbolIndex mentioned_by_;
  std::vector<bool> followed_;
  std::vector<bool> called_by_earlier_library_;
};

}  // namespace

bool is_device_variable(const Declaration& declaration) {
  return declaration.on_device && !declaration.is_function && !declaration.is_builtin;
}

std::vector<bool> find_instantiators(const TokenizedSource& source, const Outline& outline,
                                     const Conditions& conditions) {
  return Search(source, outline, conditions).run();
}

}  // namespace cubinet
