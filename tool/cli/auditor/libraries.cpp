// What the static executable cannot get from the machine that it runs on.

// Distributions ship fmt and toml++ only as shared libraries, but their headers hold the code.
#define TOML_IMPLEMENTATION
#include <fmt/format-inl.h>
#include <langinfo.h>
#include <toml++/toml.h>

// What fmt's headers declare `extern template`.
template auto fmt::detail::thousands_sep_impl(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl(locale_ref) -> char;

// libarchive drops a member's name unless the locale can spell it, and an image may have no
// locales at all. The linker's `--wrap` sends its question here.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" const char* __real_nl_langinfo(nl_item item);
extern "C" const char* __wrap_nl_langinfo(nl_item item) {
  return item == CODESET ? "UTF-8" : __real_nl_langinfo(item);
}
// NOLINTEND(bugprone-reserved-identifier)
