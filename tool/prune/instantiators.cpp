#include "prune/instantiators.h"

#include <algorithm>

#include "prune/symbol_index.h"
#include "support/append.h"

namespace cubinet {
namespace {

// The names that stand somewhere as `name<...>` with no call after it.
std::vector<bool> uncalled_templates(const TokenizedSource& source, const Brackets& brackets,
                                     const std::vector<Declaration>& declarations) {
  std::vector<bool> is_in_question(source.names.size());
  for (const Declaration& declaration : declarations)
    if (declaration.is_template && declaration.on_device && declaration.body == 0)
      for (const Symbol name : declaration.names) is_in_question[name] = declaration.is_function;
  std::vector<bool> uncalled(source.names.size());
  for (uint32_t token = 0; source[token] != word::end; ++token) {
    if (!is_in_question[source[token]] || source[token + 1] != '<') continue;
    const uint32_t end = brackets.after_angles(token + 1);
    if (end != 0 && source[end] < word::scope && !is_any(source[end], "({"))
      uncalled[source[token]] = true;
  }
  return uncalled;
}

// The language or the standard library calls these where no user's code names them.
bool is_customization_point(std::string_view name) {
  return name == "begin" || name == "end" || name == "get" || name == "swap";
}

class Search {
 public:
  Search(const TokenizedSource& source, const Outline& outline, const Conditions& conditions)
      : source_(source),
        blocks_(outline.blocks),
        all_(outline.declarations),
        conditions_(conditions),
        authors_(conditions.authors()),
        uncalled_(uncalled_templates(source, conditions.brackets(), all_)),
        found_(all_.size()),
        spreads_(all_.size()),
        mentioned_by_(source.names.size()),
        mentioned_by_earlier_toolkit_(source.names.size()),
        followed_(source.names.size()),
        followed_in_toolkit_(source.names.size()),
        declared_by_earlier_platform_(source.names.size()),
        called_by_earlier_library_(source.names.size()) {}

  std::vector<bool> run() {
    for (uint32_t i = 0; i < all_.size(); ++i)
      if (is_emitted_for_each_use(all_[i])) spread_from(i);
    if (!pending_.empty()) index_mentions(pending_.front());
    while (!pending_.empty()) {
      const uint32_t index = pending_.back();
      pending_.pop_back();
      find_users_of(index);
    }
    return std::move(found_);
  }

 private:
  void spread_from(uint32_t index) {
    if (!spreads_[index]) pending_.push_back(index);
    spreads_[index] = true;
  }

  bool is_emitted_for_each_use(const Declaration& declaration) const {
    // `auto` parameters make a template too.
    if (declaration.has_kernel)
      return declaration.is_template || !declaration.is_function ||
             source_.count(declaration.parameters, word::auto_) > 0;
    if (!declaration.is_template || !declaration.on_device) return false;
    // `T x(y)` reads like a function.
    return is_device_variable(declaration) ||
           (declaration.body == 0 && !authors_.is_platforms(declaration.span) &&
            !declaration.names.empty() && uncalled_[declaration.names[0]]);
  }

  // What the platform declares before every kernel can reach one only through a user's types,
  // or, in the toolkit, through the launchers that it defines later.
  void index_mentions(uint32_t first_kernel) {
    for (uint32_t i = 0; i < all_.size(); ++i) {
      const Author author = i < first_kernel ? authors_.of(all_[i].span) : Author::user;
      toolkit_has_kernels_ |=
          all_[i].has_kernel && spreads_[i] && authors_.of(all_[i].span) == Author::toolkit;
      if (author >= Author::toolkit)
        for (const Symbol name : all_[i].names) declared_by_earlier_platform_[name] = true;
      for (uint32_t token = all_[i].span.begin; token < all_[i].span.end; ++token)
        if (is_name(source_[token])) index_mention(token, i, author);
    }
  }

  void index_mention(uint32_t token, uint32_t index, Author author) {
    if (author < Author::toolkit) mentioned_by_.add(source_[token], index);
    if (author == Author::toolkit) mentioned_by_earlier_toolkit_.add(source_[token], index);
    if (author != Author::user && source_[token + 1] == '(' &&
        (token == 0 || source_[token - 1] != word::scope))
      called_by_earlier_library_[source_[token]] = true;
  }

  void find_users_of(uint32_t index) {
    const Declaration& declaration = all_[index];
    const std::vector<Symbol> handles = handles_of(declaration);
    for (const Symbol name : handles) {
      follow(name, mentioned_by_, followed_);
      if (toolkit_has_kernels_ && authors_.of(declaration.span) == Author::toolkit)
        follow(name, mentioned_by_earlier_toolkit_, followed_in_toolkit_);
    }
    if (!handles.empty() && !applies_to_any_type(declaration)) return;
    std::fill(found_.begin() + index, found_.end(), true);
    // It may have been declared, and used, before it was defined.
    for (; all_found_before_ < index; ++all_found_before_)
      if (!authors_.is_platforms(all_[all_found_before_].span)) found_[all_found_before_] = true;
  }

  bool is_called_unnamed(const Declaration& declaration) const {
    return declaration.is_operator || (declaration.is_function && declaration.qualifiers.empty() &&
                                       std::ranges::any_of(declaration.names, [&](Symbol name) {
                                         return is_customization_point(source_.names[name]);
                                       }));
  }

  // As `std::hash<A>` does, which `std::unordered_set<A>` uses.
  bool specializes_the_platform(const Declaration& declaration) const {
    const bool is_in_namespace =
        !declaration.qualifiers.empty() || !blocks_[declaration.block].namespaces.empty();
    return declaration.specialized_for.end != 0 && !declaration.is_function && is_in_namespace &&
           !declaration.names.empty() && declared_by_earlier_platform_[declaration.names[0]];
  }

  // Whether it can be used by code that mentions none of its handles.
  bool applies_to_any_type(const Declaration& declaration) const {
    const bool is_specialization = specializes_the_platform(declaration);
    const bool is_free_function = is_called_unnamed(declaration) && declaration.qualifiers.empty();
    if (authors_.is_platforms(declaration.span) || (!is_specialization && !is_free_function))
      return false;
    const Span types = is_specialization ? declaration.specialized_for : declaration.parameters;
    return std::ranges::all_of(conditions_.classes_in(declaration, types),
                               [&](Symbol name) { return declared_by_earlier_platform_[name]; });
  }

  // The names by which other code can bring this declaration into use.
  std::vector<Symbol> handles_of(const Declaration& declaration) const {
    std::vector<Symbol> handles = declaration.names;
    const auto add = [&](const std::vector<Symbol>& names) { append(handles, names); };
    const auto is_called_early = [&](Symbol name) { return called_by_earlier_library_[name]; };
    const bool is_platforms = authors_.is_platforms(declaration.span);
    if ((is_platforms ? declaration.is_operator : is_called_unnamed(declaration)) ||
        (!declaration.has_kernel && std::ranges::any_of(handles, is_called_early)))
      add(conditions_.classes_in(declaration, declaration.parameters));
    if (!declaration.is_function) add(conditions_.of(declaration).all_of);
    if (!is_platforms && specializes_the_platform(declaration))
      add(conditions_.classes_in(declaration, declaration.specialized_for));
    return handles;
  }

  void follow(Symbol name, const SymbolIndex& mentions, std::vector<bool>& followed) {
    if (followed[name]) return;
    followed[name] = true;
    mentions.for_each(name, [&](uint32_t user) {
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
  const std::vector<Block>& blocks_;
  const std::vector<Declaration>& all_;
  const Conditions& conditions_;
  const Authors& authors_;
  const std::vector<bool> uncalled_;
  std::vector<bool> found_;
  uint32_t all_found_before_ = 0;
  bool toolkit_has_kernels_ = false;
  std::vector<bool> spreads_;
  std::vector<uint32_t> pending_;
  SymbolIndex mentioned_by_;
  SymbolIndex mentioned_by_earlier_toolkit_;
  std::vector<bool> followed_;
  std::vector<bool> followed_in_toolkit_;
  std::vector<bool> declared_by_earlier_platform_;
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
