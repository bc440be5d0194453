#include "compile/slice/declarator.h"

#include <algorithm>
#include <utility>

namespace cubinet::compile {
namespace {

class DeclarationReader {
 public:
  DeclarationReader(const TokenizedSource& source, const Brackets& brackets, uint32_t begin,
                    Symbol owner)
      : source_(source), brackets_(brackets), owner_(owner), at_(begin) {
    result_.span.begin = begin;
  }

  Declaration read() {
    while (!done_) step();
    result_.span.end = at_;
    result_.deduces_type &= result_.is_function;
    result_.is_doubtful = is_ambiguous_ || (result_.names.empty() && !result_.is_operator);
    return std::move(result_);
  }

 private:
  // Which part of a declarator the next token is in.
  enum class Part { head, bases, after_parameters, initializer };

  Symbol current() const { return source_[at_]; }

  bool has_attribute(uint32_t keyword, Symbol name) const {
    if (source_[keyword + 1] != '(' || source_[keyword + 2] != '(') return false;
    for (uint32_t token = keyword + 3; source_[token] != ')'; token = brackets_.after(token))
      if (source_[token] == name) return true;
    return false;
  }

  void step() {
    const Symbol symbol = current();
    if (symbol == word::end || symbol == '}') throw CannotSlice("an unfinished declaration");
    if (symbol == ';') {
      done_ = true;
      ++at_;
    } else if (const uint32_t next = brackets_.skip_annotations(at_); next != at_) {
      read_annotations(next);
    } else if (symbol == '{') {
      read_braces();
    } else if (symbol == word::requires_) {
      skip_constraint();
    } else if (part_ != Part::head) {
      read_tail();
    } else if (is_name(symbol) || symbol == word::scope) {
      read_name();
    } else if (symbol == word::operator_) {
      read_operator({});
    } else if (symbol == '(') {
      read_parenthesized_declarator();
    } else {
      read_specifier();
    }
  }

  void read_annotations(uint32_t end) {
    for (; at_ < end; at_ = brackets_.after(at_)) {
      if (current() == '[')
        result_.is_used |= source_.count({at_, brackets_.after(at_)}, word::used) > 0;
      if (!is_attribute(current())) continue;
      result_.is_used |= has_attribute(at_, word::used) || has_attribute(at_, word::used_gnu);
      result_.is_kernel |= has_attribute(at_, word::global);
      result_.on_host |= has_attribute(at_, word::host);
      for (const Symbol space :
           {word::global, word::device, word::constant, word::shared, word::managed})
        result_.on_device |= has_attribute(at_, space);
      result_.is_builtin |= has_attribute(at_, word::device_builtin);
    }
  }

  // `requires A<T> && (B<T>) && requires (T t) { ... }`
  void skip_constraint() {
    const auto skip_if = [&](Symbol opener) {
      if (current() == opener) at_ = brackets_.after(at_);
    };
    do {
      for (++at_; is_any(current(), "&|");) ++at_;
      if (current() == word::requires_) {
        ++at_;
        skip_if('(');
        skip_if('{');
      } else if (is_name(current()) || current() == word::scope) {
        at_ = end_of_name(at_);
        if (source_.spelling(at_ - 1).starts_with("__")) skip_if('(');  // a built-in trait
      } else {
        at_ = brackets_.after(at_);
      }
    } while (is_any(current(), "&|"));
  }

  // Past `::A<T>::template B<U>::~c`, leaving the components in path_.
  uint32_t end_of_name(uint32_t token) {
    path_.clear();
    arguments_ = {};
    while (true) {
      while (source_[token] == word::scope || source_[token] == word::template_ ||
             source_[token] == '~')
        ++token;
      if (!is_name(source_[token])) return token;
      path_.push_back(source_[token++]);
      last_name_ = token - 1;
      if (source_[token] == '<') {
        const Span arguments{token, skip_angles(token)};
        if (arguments_.end == 0) arguments_ = arguments;
        token = arguments.end;
      }
      if (source_[token] != word::scope) return token;
    }
  }

  uint32_t skip_angles(uint32_t token) {
    const uint32_t next = brackets_.after_angles(token);
    is_ambiguous_ |= next == 0;
    return next == 0 ? token + 1 : next;
  }

  void read_specifier() {
    const Symbol symbol = current();
    if (symbol == word::template_ && source_[at_ + 1] == '<') {
      const uint32_t begin = result_.template_head.end != 0 ? result_.template_head.begin : at_;
      result_.is_template |= source_[at_ + 2] != '>';
      at_ = skip_angles(at_ + 1);
      result_.template_head = {begin, at_};
      return;
    }
    if (is_type_operator(symbol) || symbol == word::static_assert_) ++at_;
    if (symbol == '=') part_ = Part::initializer;
    if (symbol == ':') part_ = Part::bases;
    is_unscoped_enum_ |= symbol == word::enum_ && !is_class_key(source_[at_ + 1]);
    result_.is_assertion |= symbol == word::static_assert_;
    result_.is_instantiation |= symbol == word::template_;
    result_.is_friend |= symbol == word::friend_;
    result_.is_virtual |= symbol == word::virtual_;
    result_.deduces_type |=
        symbol == word::auto_ || (is_type_operator(symbol) && source_[at_ + 1] == word::auto_);
    has_members_ |= is_class_key(symbol) && source_[at_ - (at_ > 0 ? 1 : 0)] != word::enum_ &&
                    symbol != word::enum_;
    result_.is_constexpr |= symbol == word::constexpr_ || symbol == word::consteval_;
    result_.is_inline |= is_inline_keyword(symbol);
    result_.is_internal |= symbol == word::static_;
    result_.is_alias |= symbol == word::typedef_ || symbol == word::using_;
    has_type_ |= is_type_keyword(symbol) || is_type_operator(symbol);
    // A using-directive has no name to be found by.
    is_ambiguous_ |= symbol == word::using_ &&
                     (source_[at_ + 1] == word::namespace_ || source_[at_ + 1] == word::enum_);
    after_class_key_ = is_class_key(symbol);
    at_ = brackets_.after(at_);
  }

  // A name is being declared, rather than used as a type, if no other name can follow it.
  void read_name() {
    const bool names_a_class = std::exchange(after_class_key_, false);
    at_ = std::max(end_of_name(at_), at_ + 1);
    if (current() == word::operator_ && source_[at_ - 1] == word::scope) {
      read_operator(path_);
      return;
    }
    const bool is_typed = std::exchange(has_type_, true);
    const Symbol next = source_[brackets_.skip_annotations(at_)];
    const bool is_declared = is_any(next, "(=;,[{:") || (names_a_class && next == word::final_);
    if (path_.empty() || !is_declared) return;
    if (next == '(' && wraps_a_declarator(brackets_.skip_annotations(at_))) return;

    is_ambiguous_ |= next == '(' && !is_typed && !needs_no_type();
    if (result_.names.empty()) {
      result_.name_token = last_name_;
      result_.qualifiers.assign(path_.begin(), path_.end() - 1);
      result_.specialized_for = arguments_;
      result_.is_class = names_a_class;
    }
    result_.names.push_back(path_.back());
    if (next == word::final_) at_ = brackets_.skip_annotations(at_) + 1;
    if (next == '(') read_parameters();
  }

  // A constructor, a destructor or a deduction guide. Otherwise `T (x)` declares `x`.
  bool needs_no_type() const {
    return path_.back() == (path_.size() > 1 ? path_[path_.size() - 2] : owner_) ||
           source_[brackets_.after(brackets_.skip_annotations(at_))] == word::arrow;
  }

  // `(*f)(int)`, `(&a)[2]`, `(max)(T, T)` and `(C::*m)()`, as against a parameter list.
  bool wraps_a_declarator(uint32_t open) const {
    const Symbol next = source_[brackets_.after(open)];
    return is_any(source_[open + 1], "*&") || next == '(' ||
           (next == '[' && source_[brackets_.after(open) + 1] != '[');
  }

  // `(*pointer)(int)`, `(max)(T, T)` or `(&function(int))[2]`
  void read_parenthesized_declarator() {
    const uint32_t end = brackets_.after(at_);
    const bool is_pointer = is_any(source_[at_ + 1], "*&");
    while (at_ < end && !is_name(current()) && current() != word::operator_) ++at_;
    is_ambiguous_ |= at_ == end || current() == word::operator_ || source_[at_ + 1] == word::scope;
    for (uint32_t token = at_; token < end && (token == at_ || is_ambiguous_); ++token)
      if (is_name(source_[token])) result_.names.push_back(source_[token]);
    at_ = std::min(at_ + 1, end);
    const bool holds_parameters = at_ < end && current() == '(';
    if (holds_parameters) read_parameters();
    at_ = end;
    if (holds_parameters || current() != '(') return;
    read_parameters();
    result_.is_function &= !is_pointer;
  }

  void read_parameters() {
    read_annotations(brackets_.skip_annotations(at_));
    if (result_.parameters.end == 0) result_.parameters = {at_, brackets_.after(at_)};
    // `T x(1)` makes a variable.
    result_.is_function = source_[at_ + 1] != word::literal && !result_.is_alias;
    at_ = brackets_.after(at_);
    part_ = Part::after_parameters;
  }

  void read_operator(const std::vector<Symbol>& owners) {
    const Symbol mark = source_[++at_];
    const std::string_view spelling = source_.spelling(at_);
    if (spelling.starts_with("\"\"")) {
      const bool apart = mark == word::literal;
      result_.names.push_back(apart ? source_.find("\"\"" + std::string(source_.spelling(at_ + 1)))
                                    : mark);
    }
    // cicc puts the standard library's on the device without an attribute.
    if (mark == word::new_ || mark == word::delete_) result_.on_device = result_.on_host = true;
    result_.qualifiers = owners;
    if (!owners.empty()) result_.specialized_for = arguments_;
    result_.is_operator = !spelling.starts_with("\"\"");
    if (mark == '(') at_ += 2;
    while (current() != word::end && !is_any(current(), "(;}")) at_ = brackets_.after(at_);
    if (current() == '(') read_parameters();
  }

  void read_function_tail() {
    const Symbol symbol = current();
    if (symbol == ':') part_ = Part::bases;
    if ((symbol == ':' || symbol == word::try_) && result_.body == 0) result_.body = at_;
    result_.is_virtual |= symbol == word::override_ || symbol == word::final_;
    if (symbol == word::arrow)
      result_.deduces_type = source_[at_ + 1] == word::auto_ || source_[at_ + 3] == word::auto_;
  }

  // After a declarator's name: nothing here is declared, until a comma starts another.
  void read_tail() {
    const Symbol symbol = current();
    if (part_ == Part::after_parameters) read_function_tail();
    if (symbol == '=' && part_ == Part::after_parameters) {
      part_ = Part::initializer;
      // Unless this is `= delete;` or the like, the function's body will be overrun.
      is_ambiguous_ |= result_.is_function && source_[at_ + 2] != ';';
    }
    if (symbol == ',' && part_ != Part::bases) {
      part_ = Part::head;
      // One flag cannot describe a function and a variable.
      is_ambiguous_ |= result_.on_device;
    }
    const bool opens_arguments = symbol == '<' && is_name(source_[at_ - 1]);
    const uint32_t next = opens_arguments ? brackets_.after_angles(at_) : 0;
    // In an initializer `a < b, c > d` could hide a declarator, but only outside a template.
    const bool may_skip = part_ != Part::initializer || result_.is_template || result_.is_alias;
    at_ = next != 0 && may_skip ? next : brackets_.after(at_);
  }

  void read_braces() {
    const uint32_t open = at_;
    at_ = brackets_.after(open);
    after_class_key_ = false;
    if (part_ == Part::initializer) return;
    if (result_.parameters.end == 0) {
      if (is_unscoped_enum_) add_enumerators(open);
      if (std::exchange(has_members_, false) && (result_.is_class || result_.names.empty()))
        result_.members = {open + 1, at_ - 1};
      part_ = Part::head;
      return;
    }
    // Not the body, as in `A() : x{1} {}` and `-> A<B{1}> {}`, or not the last of it.
    const bool goes_on = is_any(current(), ",{.<>=+-*/%&|^!?:(") || current() == word::arrow;
    if (goes_on || current() == word::catch_) return;
    if (result_.body == 0) result_.body = open;
    done_ = true;
  }

  void add_enumerators(uint32_t open) {
    for (uint32_t token = open + 1, previous = open; source_[token] != '}';
         token = brackets_.after(token)) {
      if (source_[token] == word::directive) continue;
      if (is_name(source_[token]) && is_any(source_[previous], "{,"))
        result_.names.push_back(source_[token]);
      previous = token;
    }
  }

  const TokenizedSource& source_;
  const Brackets& brackets_;
  const Symbol owner_;
  uint32_t at_;
  Declaration result_;
  Part part_ = Part::head;
  std::vector<Symbol> path_;
  uint32_t last_name_ = 0;  // the token of path_'s last
  Span arguments_;          // the first in path_
  bool is_unscoped_enum_ = false;
  bool after_class_key_ = false;
  bool has_type_ = false;
  bool has_members_ = false;
  bool is_ambiguous_ = false;
  bool done_ = false;
};

}  // namespace

Declaration read_declaration(const TokenizedSource& source, const Brackets& brackets,
                             uint32_t begin) {
  return DeclarationReader(source, brackets, begin, word::end).read();
}

std::vector<Declaration> read_members(const TokenizedSource& source, const Brackets& brackets,
                                      const Declaration& owner) try {
  const Symbol name = owner.is_class ? owner.names[0] : word::end;
  std::vector<Declaration> members;
  for (uint32_t at = owner.members.begin; at < owner.members.end;) {
    if (is_access(source[at]) || is_any(source[at], ":;") || is_stateful_pragma(source, at)) {
      ++at;
      continue;
    }
    Declaration& member =
        members.emplace_back(DeclarationReader(source, brackets, at, name).read());
    member.home = owner.home;
    member.scope = owner.scope;
    member.in_library = owner.in_library;
    member.is_template |= owner.is_template;
    member.is_internal = false;
    member.is_member = true;
    member.is_constructor = member.is_function && !member.names.empty() && member.names[0] == name;
    at = member.span.end;
  }
  return members;
} catch (const CannotSlice&) {
  return {};
}

}  // namespace cubinet::compile
