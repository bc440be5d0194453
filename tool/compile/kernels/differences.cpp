#include "compile/kernels/differences.h"

#include <algorithm>
#include <map>

#include "formats/cubin.h"
#include "formats/demangle.h"
#include "formats/ptx.h"
#include "toolkit/launch_stubs.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// The contents of a file's parts, by what a message calls them.
using Parts = std::map<std::string, std::string>;

void compare_parts(const Parts& exact, const Parts& fast, std::string_view differs,
                   Differences& differences) {
  for (const auto& [name, contents] : exact) {
    const auto other = fast.find(name);
    if (other == fast.end())
      differences.push_back(name + " is missing in fast mode");
    else if (other->second != contents)
      differences.push_back(fmt::format("{} {}", name, differs));
  }
  for (const auto& [name, contents] : fast)
    if (!exact.contains(name)) differences.push_back(name + " exists only in fast mode");
}

// Overloads have one name, so their contents are joined under it.
void add_function(Parts& parts, std::string_view kind, std::string_view symbol,
                  std::string_view contents) {
  parts[fmt::format("{} `{}`", kind, formats::qualified_name(symbol))].append(symbol).append(
      contents);
}

Parts machine_code_of(const formats::Cubin& cubin) {
  Parts parts;
  for (const formats::KernelCode& kernel : cubin.kernel_code())
    add_function(parts, "kernel", kernel.symbol, kernel.section->bytes.view());
  return parts;
}

Parts sections_of(const formats::Cubin& cubin) {
  Parts parts;
  for (const formats::ElfSection& section : cubin.elf().sections())
    parts[fmt::format("section `{}`", section.name)] +=
        fmt::format("{} {} {} {} {} {} {}", section.type, section.flags, section.size, section.link,
                    section.info, section.alignment, section.bytes.view());
  return parts;
}

Differences compare_cubins(const formats::Cubin& exact, const formats::Cubin& fast) {
  Differences differences;
  compare_parts(machine_code_of(exact), machine_code_of(fast), "has different machine code",
                differences);
  compare_parts(sections_of(exact), sections_of(fast), "differs", differences);
  if (differences.empty()) differences.emplace_back("the cubin's headers or layout differ");
  return differences;
}

// Takes `prefix` and the number after it from the front of a token, and returns the number.
std::string_view take_numbered(std::string_view& token, std::string_view prefix) {
  if (!token.starts_with(prefix)) return {};
  const std::string_view rest = token.substr(prefix.size());
  const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789"));
  if (!number.empty()) token = rest.substr(number.size());
  return number;
}

std::string ptx_tokens(std::string_view text) {
  std::string tokens;
  for (std::string_view token; !(token = formats::take_ptx_token(text)).empty();) {
    // These hold the position of their function, and mean nothing outside it.
    for (const std::string_view prefix : {"$L__BB", "__local_depot"})
      if (!take_numbered(token, prefix).empty()) tokens.append(prefix) += '#';
    tokens.append(token) += ' ';
  }
  return tokens;
}

struct PtxParts {
  Parts functions;
  std::string rest;  // in order, since variables are laid out in it
};

PtxParts parts_of_ptx(std::string_view text) {
  PtxParts parts;
  std::map<std::string_view, std::pair<bool, std::string>> by_symbol;
  size_t copied = 0;
  for (const formats::PtxFunction& function : formats::read_ptx_functions(text)) {
    const size_t line = text.rfind('\n', function.symbol.data() - text.data()) + 1;
    const size_t begin = std::max(line, copied);
    parts.rest += ptx_tokens(text.substr(copied, begin - copied));
    copied = function.body.data() - text.data() + function.body.size() + 1;
    auto& [is_kernel, tokens] = by_symbol[function.symbol];
    is_kernel = function.is_kernel;
    tokens += ptx_tokens(text.substr(begin, copied - begin));
  }
  parts.rest += ptx_tokens(text.substr(copied));
  for (const auto& [symbol, function] : by_symbol)
    add_function(parts.functions, function.first ? "kernel" : "function", symbol, function.second);
  return parts;
}

Differences compare_ptx(const PtxParts& exact, const PtxParts& fast) {
  Differences differences;
  compare_parts(exact.functions, fast.functions, "has different PTX", differences);
  if (exact.rest != fast.rest) differences.emplace_back("the PTX's variables or directives differ");
  return differences;
}

// C is split into tokens much as PTX is.
std::string stub_tokens(std::string_view stubs) {
  const std::string text = toolkit::without_count_of_temporaries(stubs);
  std::string tokens;
  // cicc's numbers count all that it parsed, so they are given anew in order of use.
  std::map<std::string_view, size_t> temporaries;
  for (std::string_view line : lines(text)) {
    if (read_line_marker(line) || line.starts_with("#line ")) continue;
    for (std::string_view token; !(token = formats::take_ptx_token(line)).empty();) {
      if (const std::string_view number = take_numbered(token, "__T"); !number.empty())
        tokens +=
            fmt::format("__T{}", temporaries.emplace(number, temporaries.size()).first->second);
      tokens.append(token) += ' ';
    }
  }
  return tokens;
}

struct HostLine {
  std::string_view file;  // with the marker's flags
  std::string_view number;
  std::string_view text;
  bool operator==(const HostLine&) const = default;
};

// cudafe++ leaves device code under `#if 0`, and may leave the file out of a marker.
std::vector<HostLine> compiled_lines(std::string_view host_code) {
  std::vector<HostLine> compiled;
  HostLine here;
  bool is_skipped = false;
  for (const std::string_view line : lines(host_code)) {
    is_skipped = line == "#if 0" || (is_skipped && line != "#endif");
    if (is_skipped) continue;
    if (line.starts_with("# ")) {
      const size_t space = line.find(' ', 2);
      here.number = line.substr(2, space - 2);
      if (space != std::string_view::npos) here.file = line.substr(space + 1);
    } else {
      compiled.push_back({here.file, here.number, line});
    }
  }
  return compiled;
}

}  // namespace

Differences compare_images(std::string_view exact, std::string_view fast) {
  if (exact == fast) return {};
  try {
    if (formats::is_cubin(exact) && formats::is_cubin(fast))
      return compare_cubins(formats::Cubin(exact), formats::Cubin(fast));
    if (formats::is_ptx(exact) && formats::is_ptx(fast))
      return compare_ptx(parts_of_ptx(exact), parts_of_ptx(fast));
  } catch (const formats::FormatError& error) {
    return {fmt::format("the device code differs, and {}", error.what())};
  }
  return {"the device code differs"};
}

Differences compare_host_code(std::string_view exact, std::string_view fast) {
  const std::vector<HostLine> expected = compiled_lines(exact);
  const std::vector<HostLine> found = compiled_lines(fast);
  const auto [first, other] = std::ranges::mismatch(expected, found);
  if (first == expected.end() && other == found.end()) return {};
  const HostLine& line = first == expected.end() ? *other : *first;
  return {fmt::format("the host's code differs at line {} of {}", line.number, line.file)};
}

Differences compare_launch_stubs(std::string_view exact, std::string_view fast) {
  if (stub_tokens(exact) == stub_tokens(fast)) return {};
  return {"the host's launch stubs differ"};
}

}  // namespace cubinet::compile
