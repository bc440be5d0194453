#include "compile/slice/declarator.h"

#include <algorithm>
#include <utility>

namespace cubinet::compile {
namespace {

class DeclarationReader {
 public:
  DeclarationReader(const TokenizedSource& source, const Brackets& brackets, uint32_t begin)
      : source_(source), brackets_(brackets), at_(begin) {
    result_.span.begin = begin;
  }

  Declaration read() {
    while (!done_) step();
    result_.span.end = at_;
    read_attributes_within();
    if (is_ambiguous_) result_.names.clear();
    result_.is_operator &= !is_ambiguous_;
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

  // Those of members count too.
  void read_attributes_within() {
    for (uint32_t token = result_.span.begin; token < result_.span.end; ++token) {
      if (source_[token] == '[' && source_[token + 1] == '[')
        result_.always_keep |= source_.count({token, brackets_.after(token)}, word::used) > 0;
      if (!is_attribute(source_[token])) continue;
      result_.has_kernel |= has_attribute(token, word::global);
      result_.has_device_code |= has_attribute(token, word::device);
      result_.always_keep |=
          has_attribute(token, word::used) || has_attribute(token, word::used_gnu);
    }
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
      if (!is_attribute(current())) continue;
      for (const Symbol space : {word::device, word::constant, word::shared, word::managed})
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
    while (true) {
      while (source_[token] == word::scope || source_[token] == word::template_ ||
             source_[token] == '~')
        ++token;
      if (!is_name(source_[token])) return token;
      path_.push_back(source_[token++]);
      arguments_ = source_[token] == '<' ? Span{token, skip_angles(token)} : Span();
      token = std::max(token, arguments_.end);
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
      const uint32_t begin = result_.is_template ? result_.template_head.begin : at_;
      result_.is_template = true;
      at_ = skip_angles(at_ + 1);
      result_.template_head = {begin, at_};
      return;
    }
    if (is_type_operator(symbol) || symbol == word::static_assert_) ++at_;
    if (symbol == '=') part_ = Part::initializer;
    if (symbol == ':') part_ = Part::bases;
    is_unscoped_enum_ |= symbol == word::enum_ && !is_class_key(source_[at_ + 1]);
    result_.is_assertion |= symbol == word::static_assert_;
    result_.is_instantiation |= symbol == word::template_ && !is_extern_;
    result_.is_extern_template |= symbol == word::template_ && is_extern_;
    result_.is_constexpr |= symbol == word::constexpr_ || symbol == word::consteval_;
    result_.is_inline |= is_inline_keyword(symbol);
    result_.is_internal |= symbol == word::static_;
    result_.is_alias |= symbol == word::typedef_ || symbol == word::using_;
    has_type_ |= is_type_keyword(symbol) || is_type_operator(symbol);
    is_extern_ |= symbol == word::extern_;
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
    result_.names.push_back(path_.back());
    result_.qualifiers.insert(result_.qualifiers.end(), path_.begin(), path_.end() - 1);
    result_.is_class |= names_a_class;
    result_.specialized_for = arguments_;
    if (next == word::final_) at_ = brackets_.skip_annotations(at_) + 1;
    if (next == '(') read_parameters();
  }

  // A constructor, a destructor or a deduction guide. Otherwise `T (x)` declares `x`.
  bool needs_no_type() const {
    return (path_.size() > 1 && path_.back() == path_[path_.size() - 2]) ||
           source_[brackets_.after(brackets_.skip_annotations(at_))] == word::arrow;
  }

  // `(*f)(int)`, `(&a)[2]`, `(max)(T, T)` and `(C::*m)()`, as against a parameter list.
  bool wraps_a_declarator(uint32_t open) const {
    const Symbol next = source_[brackets_.after(open)];
    return is_any(source_[open + 1], "*&") || next == '(' ||
           (next == '[' && source_[brackets_.after(open) + 1] != '[');
  }

  void read_parenthesized_declarator() {
    const uint32_t end = brackets_.after(at_);
    const bool is_pointer = is_any(source_[at_ + 1], "*&");
    for (; at_ < end; ++at_) {
      if (is_name(current())) result_.names.push_back(current());
      is_ambiguous_ |= current() == word::operator_;
    }
    // A pointer to a function is a variable, which matters if it lives on the device.
    if (current() == '(') read_parameters();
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
    } else if (!owners.empty()) {
      result_.names.push_back(owners.back());
      result_.qualifiers = owners;
    }
    result_.is_operator = !spelling.starts_with("\"\"");
    is_ambiguous_ |= mark == word::new_ || mark == word::delete_;
    if (mark == '(') at_ += 2;
    while (current() != word::end && !is_any(current(), "(;}")) at_ = brackets_.after(at_);
    if (current() == '(') read_parameters();
  }

  // After a declarator's name: nothing here is declared, until a comma starts another.
  void read_tail() {
    const Symbol symbol = current();
    if (symbol == ':' && part_ == Part::after_parameters) part_ = Part::bases;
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
      part_ = Part::head;
      return;
    }
    // Not the body, as in `A() : x{1} {}` and `-> A<B{1}> {}`, or not the last of it.
    const bool goes_on = is_any(current(), ",{.<>=+-*/%&|^!?:(") || current() == word::arrow;
    if (goes_on || current() == word::catch_) return;
    result_.body = open;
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
  uint32_t at_;
  Declaration result_;
  Part part_ = Part::head;
  std::vector<Symbol> path_;
  Span arguments_;  // of the last name in path_
  bool is_unscoped_enum_ = false;
  bool after_class_key_ = false;
  bool has_type_ = false;
  bool is_extern_ = false;
  bool is_ambiguous_ = false;
  bool done_ = false;
};

}  // namespace

Declaration read_declaration(const TokenizedSource& source, const Brackets& brackets,
                             uint32_t begin) {
  return DeclarationReader(source, brackets, begin).read();
}

}  // namespace cubinet::compile
