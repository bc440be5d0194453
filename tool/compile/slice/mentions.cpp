#include "compile/slice/mentions.h"

#include <utility>

#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr std::string_view always_needed =
    "initializer_list memcpy memset malloc free size_t dim3 uint3 threadIdx blockIdx blockDim "
    "gridDim warpSize";
constexpr std::string_view needed_by_range_for = "begin end";
constexpr std::string_view needed_by_bindings = "tuple_size tuple_element get value type";
constexpr std::string_view needed_by_spaceship =
    "strong_ordering weak_ordering partial_ordering less equal equivalent greater unordered";
constexpr std::string_view needed_by_launches =
    "__cudaPushCallConfiguration cudaConfigureCall cudaGetParameterBufferV2 cudaLaunchDeviceV2 "
    "cudaLaunchDeviceV2_ptsz __cudaCDP2GetParameterBufferV2 __cudaCDP2LaunchDeviceV2 "
    "__cudaCDP2LaunchDeviceV2_ptsz";

using Visit = std::function<void(const Mention&)>;

// As calls from within `std`, which find the global namespace too.
void mention_implicitly(const Outline& outline, std::string_view names, uint32_t token,
                        const Visit& visit) {
  const Namespaces::Set standard =
      outline.namespaces.find({Namespaces::global}, outline.source.find("std"));
  const NamespaceId scope = standard.empty() ? Namespaces::global : *standard.begin();
  for (const std::string_view spelling : split(names, " "))
    if (const Symbol name = outline.source.find(spelling); name != word::end)
      visit({.name = name, .token = token, .space = scope, .may_be_function = true});
}

class MentionReader {
 public:
  MentionReader(const Outline& outline, const Declaration& declaration, const Visit& visit)
      : outline_(outline), declaration_(declaration), visit_(visit) {}

  void read(uint32_t token) {
    const Symbol symbol = source_[token];
    const Symbol next = source_[token + 1];
    if (is_name(symbol))
      read_name(token);
    else if (symbol == word::namespace_)
      read_namespace_name(token);
    else if (symbol == '<' && next == '<' && source_[token + 2] == '<')
      mention_implicitly(outline_, needed_by_launches, token, visit_);
    else if (symbol == '<' && next == '=' && source_[token + 2] == '>')
      mention_implicitly(outline_, needed_by_spaceship, token, visit_);
    else if (symbol == word::for_ && is_range_for(token))
      mention_implicitly(outline_, needed_by_range_for, token, visit_);
    else if (symbol == word::auto_ && is_binding(token))
      mention_implicitly(outline_, needed_by_bindings, token, visit_);
    else if (symbol == word::typeid_)
      mention_implicitly(outline_, "type_info", token, visit_);
    else if (pragma_starts_with(source_, token, {"unroll", "nv_abi"}))
      read_pragma(token);
  }

 private:
  Symbol before(uint32_t token, uint32_t distance) const {
    return token < distance ? Symbol{word::end} : source_[token - distance];
  }

  void read_name(uint32_t token) {
    const uint32_t start = token - (before(token, 1) == word::template_ ? 1 : 0);
    const Symbol mark = before(start, 1);
    const Symbol next = source_[token + 1];
    Mention mention{source_[token], token, declaration_.scope};
    const Namespaces::Set qualifiers = std::exchange(spaces_, {});
    if (token == declaration_.name_token && declaration_.is_function && mark != word::scope) {
      mention.is_declarator = mention.is_qualified = true;
      mention.is_member = declaration_.is_member && !declaration_.is_friend;
      visit_(mention);
      return;
    }
    const bool follows_dot = (mark == '.' && before(start, 2) != '.') ||
                             (mark == word::arrow && !is_return_type(start - 1));
    mention.may_be_function = follows_dot || mark == word::scope || mark == '&' ||
                              is_any(next, "(<)") || source_.names[mention.name][0] == '"';
    if (mark == word::scope) {
      read_qualified(mention, start - 1, qualifiers);
    } else if (follows_dot && next != word::scope) {
      mention.is_member = true;
      visit_(mention);
    } else {
      read_unqualified(mention);
    }
  }

  // The arrow of `f()->x` could be either, and a return type is looked for in more places.
  bool is_return_type(uint32_t arrow) const {
    const Symbol mark = before(arrow, 1);
    return !is_name(mark) ? mark != word::this_ : source_.spelling(arrow - 1) == "mutable";
  }

  void read_unqualified(Mention mention) {
    const bool is_prefix = source_[mention.token + 1] == word::scope;
    visit_(mention);
    if (is_prefix) {
      spaces_ = namespaces_.find(namespaces_.searched_from(mention.space), mention.name);
      if (const auto alias = aliases_.find(mention.name); alias != aliases_.end())
        spaces_.insert(alias->second.begin(), alias->second.end());
    }
    constexpr std::string_view builtin = "__builtin_";
    if (const std::string_view name = source_.names[mention.name]; name.starts_with(builtin))
      mention_implicitly(outline_, name.substr(builtin.size()), mention.token, visit_);
    mention.is_qualified = mention.is_declarator = true;
    for (const NamespaceId space : used_) search(mention, space);
  }

  void read_qualified(Mention mention, uint32_t scope_mark, Namespaces::Set qualifiers) {
    // `a > ::b` and `(int) ::b`, as against `A<T>::b` and `decltype(a)::b`.
    const Symbol owner = before(scope_mark, 1);
    const bool may_be_member = is_name(owner) || is_any(owner, ">)");
    if (!may_be_member || owner == ')' || !source_.touches_next(scope_mark - 1))
      qualifiers.insert(Namespaces::global);
    mention.is_qualified = true;
    for (const NamespaceId space : qualifiers) search(mention, space);
    mention.is_member = true;
    if (qualifiers.empty() || qualifiers.contains(Namespaces::global)) visit_(mention);
  }

  void search(Mention mention, NamespaceId space) {
    mention.space = space;
    visit_(mention);
    if (source_[mention.token + 1] == word::scope)
      spaces_.merge(namespaces_.find(namespaces_.searched_in(space), mention.name));
  }

  // In a function's body: `using namespace a;` or `namespace b = a;`.
  void read_namespace_name(uint32_t keyword) {
    Namespaces::Set searched = namespaces_.searched_from(declaration_.scope);
    searched.insert(used_.begin(), used_.end());
    if (source_[keyword + 1] == word::end) return;
    if (source_[keyword + 2] == '=')
      aliases_[source_[keyword + 1]].merge(outline_.namespaces_at(keyword + 3, searched));
    else
      used_.merge(outline_.namespaces_at(keyword + 1, searched));
  }

  // An ordinary `for` has two semicolons of its own.
  bool is_range_for(uint32_t keyword) const {
    if (source_[keyword + 1] != '(') return false;
    int semicolons = 0;
    for (uint32_t token = keyword + 2; source_[token] != ')';
         token = outline_.brackets.after(token))
      semicolons += source_[token] == ';' ? 1 : 0;
    return semicolons < 2;
  }

  bool is_binding(uint32_t token) const {
    for (++token; source_[token] == '&' || source_[token] == word::const_;) ++token;
    return source_[token] == '[';
  }

  // As in `#pragma unroll Tile::size`, which is one token. Its names may be in any namespace.
  void read_pragma(uint32_t token) const {
    for (const std::string_view spelling :
         split(source_.spelling(token), " \t#()<>+-*/%&|^!~?:=,.[]{}")) {
      const Symbol name = source_.find(spelling);
      if (!is_name(name)) continue;
      visit_({.name = name, .token = token, .is_member = true, .may_be_function = true});
      outline_.declared_by.for_each(name, [&](uint32_t index) {
        visit_({name, token, outline_.declarations[index].home, true});
      });
    }
  }

  const Outline& outline_;
  const TokenizedSource& source_ = outline_.source;
  const Namespaces& namespaces_ = outline_.namespaces;
  const Declaration& declaration_;
  const Visit& visit_;
  Namespaces::Set spaces_;  // that the last name stands for, if `::` follows it
  Namespaces::Set used_;
  std::map<Symbol, Namespaces::Set> aliases_;
};

}  // namespace

void for_each_mention(const Outline& outline, const Declaration& declaration, Span span,
                      const Visit& visit) {
  MentionReader reader(outline, declaration, visit);
  for (uint32_t token = span.begin; token < span.end; ++token) reader.read(token);
}

std::vector<Mention> mentions_by_the_compiler(const Outline& outline) {
  std::vector<Mention> mentions;
  const auto end = static_cast<uint32_t>(outline.source.tokens.size());
  mention_implicitly(outline, always_needed, end,
                     [&](const Mention& it) { mentions.push_back(it); });
  return mentions;
}

}  // namespace cubinet::compile
