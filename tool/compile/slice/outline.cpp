#include "compile/slice/outline.h"

#include <algorithm>
#include <set>

#include "compile/slice/declarator.h"

namespace cubinet::compile {
namespace {

bool pragma_starts_with(const TokenizedSource& source, size_t token,
                        std::initializer_list<std::string_view> prefixes) {
  constexpr std::string_view pragma = "#pragma ";
  const std::string_view line = source.spelling(token);
  return line.starts_with(pragma) && std::ranges::any_of(prefixes, [&](auto prefix) {
           return line.substr(pragma.size()).starts_with(prefix);
         });
}

class OutlineReader {
 public:
  OutlineReader(const TokenizedSource& source, const Brackets& brackets)
      : source_(source), brackets_(brackets) {
    outline_.blocks.emplace_back();
  }

  Outline run() {
    while (source_[at_] != word::end) {
      if (source_[at_] == ';' || is_stateful_pragma(source_, at_))
        ++at_;
      else if (source_[at_] == '}')
        close_block();
      else if (!open_block())
        add_declaration();
    }
    return std::move(outline_);
  }

 private:
  bool open_block() {
    uint32_t brace = at_ + (source_[at_] == word::inline_ ? 1 : 0);
    std::vector<Symbol> path = outline_.blocks[block_].namespaces;
    const bool is_namespace = source_[brace] == word::namespace_;
    if (is_namespace) {
      for (brace = brackets_.skip_annotations(brace + 1);
           is_name(source_[brace]) || source_[brace] == word::scope ||
           source_[brace] == word::inline_;
           brace = brackets_.skip_annotations(brace + 1))
        if (is_name(source_[brace])) path.push_back(source_[brace]);
    } else if (source_[at_] == word::extern_ && source_[at_ + 1] == word::literal) {
      brace = at_ + 2;
    }
    if (brace == at_ || source_[brace] != '{') return false;

    const bool is_unnamed =
        is_namespace && path.size() == outline_.blocks[block_].namespaces.size();
    for (size_t i = outline_.blocks[block_].namespaces.size(); i < path.size(); ++i)
      outline_.namespace_names.push_back(path[i]);
    if (is_unnamed) path.push_back(word::namespace_);
    outline_.blocks.push_back({{at_, brace + 1},
                               brackets_.after(brace) - 1,
                               block_,
                               is_namespace && opened_.insert(path).second,
                               is_unnamed || outline_.blocks[block_].is_unnamed,
                               !path.empty() && source_.names[path[0]] == "std",
                               path});
    block_ = static_cast<uint32_t>(outline_.blocks.size() - 1);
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
    const bool stands_alone = source_[at_] == '}' || source_[at_] == word::end ||
                              source_[at_] == word::namespace_ ||
                              (source_[at_] == word::extern_ && source_[at_ + 2] == '{');
    Declaration declaration = at_ > begin && stands_alone
                                  ? Declaration{{begin, at_}}
                                  : read_declaration(source_, brackets_, at_);
    declaration.span.begin = begin;
    declaration.block = block_;
    declaration.is_internal |= outline_.blocks[block_].is_unnamed;
    declaration.always_keep |= under_unknown_pragma;
    at_ = declaration.span.end;
    outline_.declarations.push_back(std::move(declaration));
  }

  const TokenizedSource& source_;
  const Brackets& brackets_;
  Outline outline_;
  uint32_t at_ = 0;
  uint32_t block_ = 0;
  std::set<std::vector<Symbol>> opened_;
};

}  // namespace

bool is_stateful_pragma(const TokenizedSource& source, size_t token) {
  return source[token] == word::directive &&
         pragma_starts_with(
             source, token,
             {"GCC diagnostic", "GCC visibility", "GCC push_options", "GCC pop_options",
              "GCC optimize", "GCC target", "clang diagnostic", "clang attribute", "nv_diag",
              "diag_", "pack", "STDC", "warning", "ms_struct", "scalar_storage_order"});
}

bool makes_a_warning_an_error(const TokenizedSource& source, size_t token) {
  return pragma_starts_with(source, token, {"nv_diag_error", "diag_error"});
}

Outline outline_of(const TokenizedSource& source, const Brackets& brackets) {
  return OutlineReader(source, brackets).run();
}

}  // namespace cubinet::compile
