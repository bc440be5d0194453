#include "toolkit/launch_stubs.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "util/text.h"

namespace cubinet::toolkit {
namespace {

constexpr size_t npos = std::string_view::npos;

// Takes `(...)` from the front, and returns what is inside.
std::string_view take_parenthesized(std::string_view& text) {
  text = trim(text);
  int depth = 0;
  for (size_t at = 0; text.starts_with('(') && at < text.size(); ++at) {
    depth += (text[at] == '(' ? 1 : 0) - (text[at] == ')' ? 1 : 0);
    if (depth > 0) continue;
    const std::string_view inside = text.substr(1, at - 1);
    text.remove_prefix(at + 1);
    return inside;
  }
  return {};
}

// The host's code has a name for unnamed namespaces, and the source does not.
std::string as_in_source(std::string_view text) {
  return replace_all(text, "_NV_ANON_NAMESPACE::", "");
}

// The mangled name that it declares. Any other that it holds comes first.
std::string_view name_of_typedef(std::string_view line) {
  const std::vector<std::string_view> words = split(line, " ()*&[];,<>");
  const auto last = std::ranges::find_if(words | std::views::reverse,
                                         [](auto word) { return word.starts_with("_Z"); });
  return last.base() == words.begin() ? "" : *last;
}

class StubReader {
 public:
  explicit StubReader(std::string_view stubs) : stubs_(stubs) {
    for (const std::string_view line : lines(stubs))
      if (line.starts_with("typedef ")) typedefs_.emplace_back(name_of_typedef(line), line);
  }

  // `((CAST)NAME)`
  void read_kernels() {
    for_each_call("__cudaRegisterEntry(", [&](std::string_view arguments) {
      std::string_view name = take_parenthesized(arguments);
      const std::string_view cast = take_parenthesized(name);
      if (!cast.empty()) add(true, name, fmt::format("({})", cast));
    });
    std::ranges::reverse(registrations_);
  }

  // `__shadow_var(SYMBOL,(NAME))`
  void read_variables() {
    for (const char* call : {"__cudaRegisterVariable(", "__cudaRegisterManagedVariable("})
      for_each_call(call, [&](std::string_view arguments) {
        arguments.remove_prefix(std::min(arguments.find(',') + 1, arguments.size()));
        add(false, take_parenthesized(arguments), "&");
      });
  }

  std::vector<Registration> finish() { return std::move(registrations_); }

 private:
  // Gives the text from each call's second argument on.
  template <typename Read>
  void for_each_call(std::string_view opening, Read read) const {
    for (size_t at = 0; (at = stubs_.find(opening, at)) != npos;) {
      at = stubs_.find(',', at);
      if (at != npos) read(stubs_.substr(++at));
    }
  }

  void add(bool is_kernel, std::string_view spelling, std::string_view prefix) {
    spelling = trim(spelling);
    if (spelling.starts_with("::")) spelling.remove_prefix(2);
    if (spelling.empty()) return;
    const std::string_view path = spelling.substr(0, spelling.find('<'));
    const size_t name = path.rfind(':') + 1;
    Registration result{is_kernel, path != spelling, std::string(path.substr(0, name)),
                        std::string(trim(path.substr(name))),
                        as_in_source(fmt::format("{}::{}", prefix, spelling))};
    for (const auto& [alias, line] : typedefs_ | std::views::reverse)
      if (!alias.empty() && (contains(result.address, alias) || contains(result.typedefs, alias)))
        result.typedefs.insert(0, as_in_source(line) + ' ');
    // The first is in the tag of any lambda for the device.
    const std::string text = result.address + result.typedefs;
    if (contains(text, "__nv_dl_") || contains(text, "[unnamed")) result.address.clear();
    registrations_.push_back(std::move(result));
  }

  std::string_view stubs_;
  std::vector<std::pair<std::string_view, std::string_view>> typedefs_;  // by name, in order
  std::vector<Registration> registrations_;
};

}  // namespace

std::string without_count_of_temporaries(std::string_view stubs) {
  const auto count = number_at_start(text_after(stubs, "__nv_dummy_param_ref(__T"));
  std::string text(stubs);
  for (const char mark : {')', ','})
    if (count)
      text =
          replace_all(text, fmt::format("__T{}{}", *count, mark), fmt::format("__handle{}", mark));
  return text;
}

// Every stub is named after that symbol, but only a C++ kernel is registered under it.
std::vector<std::string> read_c_signatures(std::string_view stubs) {
  constexpr std::string_view prefix = "__device_stub_";
  const std::vector<std::string_view> all = split(stubs, " \n(){},;");
  const std::set<std::string_view> words(all.begin(), all.end());
  std::vector<std::string> signatures;
  for (const std::string_view word : words)
    if (word.starts_with(prefix) && !words.contains(word.substr(prefix.size())))
      signatures.emplace_back(word.substr(prefix.size()));
  return signatures;
}

std::vector<Registration> read_registrations(std::string_view stubs) {
  StubReader reader(stubs);
  reader.read_kernels();
  reader.read_variables();
  return reader.finish();
}

}  // namespace cubinet::toolkit
