#include "compile/slice/outline.h"

#include <algorithm>
#include <utility>

#include "compile/slice/libraries.h"

namespace cubinet::compile {
namespace {

class OutlineReader {
 public:
  explicit OutlineReader(Outline& outline) : outline_(outline) { outline_.blocks.emplace_back(); }

  void run() {
    while (source_[at_] != word::end) {
      if (source_[at_] == ';' || is_stateful_pragma(source_, at_))
        ++at_;
      else if (source_[at_] == '}')
        close_block();
      else if (!open_block())
        add_declaration();
    }
  }

 private:
  bool is_part_of_path(uint32_t token) const {
    return is_name(source_[token]) || source_[token] == word::scope ||
           source_[token] == word::inline_;
  }

  // The brace after `namespace a::b` or `extern "C"`, or zero.
  uint32_t brace_of_block() const {
    uint32_t token = at_ + (source_[at_] == word::inline_ ? 1 : 0);
    if (source_[token] == word::namespace_) {
      do token = brackets_.skip_annotations(token + 1);
      while (is_part_of_path(token));
    } else if (source_[at_] == word::extern_ && source_[at_ + 1] == word::literal) {
      token = at_ + 2;
    }
    return token != at_ && source_[token] == '{' ? token : 0;
  }

  bool open_block() {
    const uint32_t brace = brace_of_block();
    if (brace == 0) return false;
    const Block& parent = outline_.blocks[block_];
    Block block{{at_, brace + 1}, brackets_.after(brace) - 1, block_, parent.scope};
    const bool is_namespace = source_[at_] != word::extern_;
    std::vector<Symbol> path = paths_[block_];
    bool is_inline = false;
    for (uint32_t token = at_; is_namespace && token < brace; token = brackets_.after(token)) {
      is_inline |= source_[token] == word::inline_;
      block.matters_empty |= is_attribute(source_[token]);
      if (!is_name(source_[token])) continue;
      path.push_back(source_[token]);
      block.scope = namespaces_.open(block.scope, source_[token], std::exchange(is_inline, false));
    }
    const bool has_no_name = is_namespace && path.size() == paths_[block_].size();
    if (has_no_name) path.push_back(word::namespace_);
    block.is_unnamed = has_no_name || parent.is_unnamed;
    block.matters_empty |= is_namespace && opened_.insert(path).second;

    block_ = static_cast<uint32_t>(outline_.blocks.size());
    outline_.blocks.push_back(block);
    paths_.push_back(std::move(path));
    at_ = brace + 1;
    return true;
  }

  void close_block() {
    if (block_ == 0 || outline_.blocks[block_].close != at_) throw CannotSlice("a stray brace");
    block_ = outline_.blocks[block_].parent;
    ++at_;
  }

  // Any other pragma belongs to the declaration after it.
  void add_declaration() {
    const uint32_t begin = at_;
    bool under_unknown_pragma = false;
    for (; source_[at_] == word::directive; ++at_)
      under_unknown_pragma |=
          !is_stateful_pragma(source_, at_) &&
          !pragma_starts_with(source_, at_, {"nv_exec_check_disable", "hd_warning_disable"});
    const bool stands_alone =
        source_[at_] == '}' || source_[at_] == word::end || brace_of_block() != 0;
    Declaration declaration = stands_alone ? Declaration{.span = {begin, at_}, .is_doubtful = true}
                                           : read_declaration(source_, brackets_, at_);
    const Block& block = outline_.blocks[block_];
    declaration.span.begin = begin;
    declaration.block = block_;
    declaration.scope = declaration.home = block.scope;
    declaration.is_internal |= block.is_unnamed;
    declaration.is_used |= under_unknown_pragma;
    if (!declaration.is_alias) resolve_qualifiers(declaration);
    read_namespace_name(declaration);
    at_ = declaration.span.end;
    index(std::move(declaration));
  }

  // `using namespace a;` or `namespace b = a;`, which have no name to be kept by.
  void read_namespace_name(Declaration& declaration) {
    const auto target = [&](uint32_t token) {
      return outline_.namespaces_at(token, namespaces_.searched_from(declaration.scope));
    };
    if (source_[at_] == word::using_ && source_[at_ + 1] == word::namespace_)
      namespaces_.add_directive(declaration.scope, target(at_ + 2));
    else if (source_[at_] == word::namespace_ && source_[at_ + 2] == '=')
      namespaces_.add_alias(declaration.scope, source_[at_ + 1], target(at_ + 3));
    else
      return;
    declaration.names.clear();
    declaration.is_doubtful = true;
  }

  // `void a::B::f()` is at home in `a`, or wherever else its class is.
  void resolve_qualifiers(Declaration& declaration) const {
    std::vector<Symbol>& qualifiers = declaration.qualifiers;
    if (qualifiers.empty()) return;
    const Namespaces::Set* searched = &namespaces_.searched_from(declaration.scope);
    for (Namespaces::Set found; !qualifiers.empty(); qualifiers.erase(qualifiers.begin())) {
      found = namespaces_.find(*searched, qualifiers[0]);
      if (found.empty()) break;
      declaration.home = *found.rbegin();
      searched = &namespaces_.searched_in(declaration.home);
    }
    if (!qualifiers.empty()) {
      const NamespaceId written = declaration.home;
      bool is_there = false;
      outline_.declared_by.for_each(qualifiers[0], [&](uint32_t index) {
        const NamespaceId home = outline_.declarations[index].home;
        is_there |= home == written;
        if (searched->contains(home)) declaration.home = is_there ? written : home;
      });
      declaration.is_constructor = declaration.is_function && !declaration.names.empty() &&
                                   declaration.names[0] == qualifiers.back();
    }
    declaration.scope = declaration.home;
  }

  void index(Declaration declaration) {
    const auto number = static_cast<uint32_t>(outline_.declarations.size());
    if (!declaration.is_alias && !declaration.qualifiers.empty())
      outline_.declared_by.add(declaration.qualifiers[0], number);
    else
      for (const Symbol name : declaration.names) outline_.declared_by.add(name, number);
    outline_.declarations.push_back(std::move(declaration));
  }

  Outline& outline_;
  const TokenizedSource& source_ = outline_.source;
  const Brackets& brackets_ = outline_.brackets;
  Namespaces& namespaces_ = outline_.namespaces;
  uint32_t at_ = 0;
  uint32_t block_ = 0;
  std::vector<std::vector<Symbol>> paths_{{}};  // by block
  std::set<std::vector<Symbol>> opened_;
};

}  // namespace

Outline::Outline(std::string_view preprocessed)
    : source(tokenize(preprocessed)), brackets(source), declared_by(source.names.size()) {
  OutlineReader(*this).run();
  mark_libraries(source, declarations);
}

Namespaces::Set Outline::namespaces_at(uint32_t token, const Namespaces::Set& searched) const {
  Namespaces::Set found{Namespaces::global};
  if (source[token] != word::scope) found = namespaces.find(searched, source[token++]);
  for (; source[token] == word::scope && is_name(source[token + 1]); token += 2) {
    Namespaces::Set within;
    for (const NamespaceId space : found)
      within.merge(namespaces.find(namespaces.searched_in(space), source[token + 1]));
    found = std::move(within);
  }
  return found;
}

}  // namespace cubinet::compile
