// Tokens are compared as numbers, called symbols. A punctuation mark is its character; the words
// that the slicer knows come next, grouped so that a range is a class; then all other names.
#pragma once

#include <cstdint>
#include <string_view>

namespace cubinet::compile {

using Symbol = uint32_t;

// clang-format off
// Each takes an argument in parentheses that is no parameter list.
#define CUBINET_ANNOTATIONS(X) \
  X(attribute, "__attribute__") X(attribute_short, "__attribute") X(alignas_, "alignas") \
  X(asm_, "asm") X(asm_gnu, "__asm__") X(asm_short, "__asm") X(declspec, "__declspec") \
  X(noexcept_, "noexcept") X(throw_, "throw") X(explicit_, "explicit")
#define CUBINET_TYPE_OPERATORS(X) \
  X(decltype_, "decltype") X(decltype_gnu, "__decltype") X(typeof_, "typeof") \
  X(typeof_gnu, "__typeof__") X(typeof_short, "__typeof") X(underlying_type, "__underlying_type")
#define CUBINET_CLASS_KEYS(X) \
  X(struct_, "struct") X(class_, "class") X(union_, "union") X(enum_, "enum")
#define CUBINET_INLINE_KEYWORDS(X) \
  X(inline_, "inline") X(inline_gnu, "__inline__") X(inline_short, "__inline") \
  X(constexpr_, "constexpr") X(consteval_, "consteval")
#define CUBINET_OTHER_KEYWORDS(X) \
  X(auto_, "auto") X(catch_, "catch") X(const_, "const") X(extension, "__extension__") \
  X(extern_, "extern") X(for_, "for") X(namespace_, "namespace") X(operator_, "operator") \
  X(requires_, "requires") X(static_, "static") X(static_assert_, "static_assert") \
  X(template_, "template") X(try_, "try") X(typedef_, "typedef") X(typeid_, "typeid") \
  X(typename_, "typename") X(using_, "using") X(new_, "new") X(delete_, "delete") \
  X(friend_, "friend") X(virtual_, "virtual") X(public_, "public") X(private_, "private") \
  X(protected_, "protected") X(return_, "return") X(this_, "this") X(if_, "if") \
  X(bool_, "bool") X(char_, "char") X(char16, "char16_t") X(char32, "char32_t") \
  X(double_, "double") X(float_, "float") X(int_, "int") X(int128, "__int128") X(long_, "long") \
  X(short_, "short") X(signed_, "signed") X(unsigned_, "unsigned") X(void_, "void") \
  X(volatile_, "volatile") X(wchar, "wchar_t") X(restrict_, "__restrict") \
  X(restrict_gnu, "__restrict__") X(complex, "_Complex") X(complex_gnu, "__complex__")
// These are ordinary names except in an attribute or after a class's name.
#define CUBINET_KNOWN_NAMES(X) \
  X(final_, "final") X(override_, "override") X(host, "host") \
  X(global, "global") X(device, "device") X(constant, "constant") \
  X(shared, "shared") X(managed, "managed") X(device_builtin, "device_builtin") \
  X(used, "used") X(used_gnu, "__used__")
#define CUBINET_WORDS(X) \
  CUBINET_ANNOTATIONS(X) CUBINET_TYPE_OPERATORS(X) CUBINET_CLASS_KEYS(X) \
  CUBINET_INLINE_KEYWORDS(X) CUBINET_OTHER_KEYWORDS(X) CUBINET_KNOWN_NAMES(X)

namespace word {
enum Word : Symbol {  // NOLINT(readability-enum-initial-value)
  end = 0,
  scope = 128,  // `::`
  arrow,
  literal,
  directive,  // a whole `#pragma` line
#define CUBINET_ENUMERATOR(name, text) name,
  CUBINET_WORDS(CUBINET_ENUMERATOR)
#undef CUBINET_ENUMERATOR
};
}  // namespace word
// clang-format on

constexpr bool is_any(Symbol s, std::string_view marks) {
  return s < word::scope && marks.find(static_cast<char>(s)) != std::string_view::npos;
}
constexpr bool is_annotation(Symbol s) { return s >= word::attribute && s <= word::explicit_; }
constexpr bool is_attribute(Symbol s) { return s == word::attribute || s == word::attribute_short; }
constexpr bool is_type_operator(Symbol s) {
  return s >= word::decltype_ && s <= word::underlying_type;
}
constexpr bool is_class_key(Symbol s) { return s >= word::struct_ && s <= word::enum_; }
constexpr bool is_inline_keyword(Symbol s) { return s >= word::inline_ && s <= word::consteval_; }
constexpr bool is_access(Symbol s) { return s >= word::public_ && s <= word::protected_; }
constexpr bool is_type_keyword(Symbol s) {
  return s == word::auto_ || (s >= word::bool_ && s <= word::wchar && s != word::volatile_);
}
// A literal's suffix is a name too: `10ms` has the symbol of `""ms`.
constexpr bool is_name(Symbol s) { return s >= word::final_; }
constexpr bool is_word(Symbol s) { return s >= word::attribute; }

}  // namespace cubinet::compile
