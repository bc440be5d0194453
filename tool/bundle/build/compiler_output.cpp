#include "bundle/build/compiler_output.h"

#include <algorithm>
#include <set>

#include "util/text.h"

namespace cubinet::bundle {
namespace {

// GCC and Clang write a control character as <U+0000>, and nvcc's own front end as it is.
bool quotes_binary_data(std::string_view line) {
  const auto is_control = [](unsigned char c) {
    return c < ' ' && (c < '\t' || c > '\r') && c != '\033';
  };
  return contains(line, "<U+00") || contains(line, "null character") ||
         std::ranges::any_of(line, is_control);
}

}  // namespace

std::string readable_output(std::string_view output) {
  constexpr size_t most_lines = 10;
  constexpr size_t longest_line = 100;
  const std::vector<std::string_view> all = lines(output);
  const size_t binary = std::ranges::count_if(all, quotes_binary_data);
  if (binary == 0) return std::string(output);

  // A stray byte in a real source must not hide that source's errors.
  const bool is_flood = binary > most_lines;
  std::string text;
  for (size_t i = 0; i < (is_flood ? most_lines : all.size()); ++i) {
    const bool is_cut = all[i].size() > longest_line && (is_flood || quotes_binary_data(all[i]));
    text += is_cut ? fmt::format("{}...\n", all[i].substr(0, longest_line))
                   : fmt::format("{}\n", all[i]);
  }
  if (is_flood)
    text += fmt::format("... and {}: the compiler is reading binary data as text\n",
                        count_of(all.size() - most_lines, "more line"));
  return text;
}

std::string distinct_messages(const compile::CompileResult& result) {
  std::string text = result.out;
  std::set<std::string_view> seen;
  for (const std::string& message : result.messages)
    if (seen.insert(message).second) text += message;
  return readable_output(trim(text));
}

}  // namespace cubinet::bundle
