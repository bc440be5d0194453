#include "nvcc/host_flags.h"

#include <algorithm>
#include <initializer_list>

#include "support/text.h"

namespace cubinet {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view flag, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return flag.starts_with(prefix); });
}

bool equals_any(std::string_view flag, Words words) { return std::ranges::count(words, flag) > 0; }

// Parts of the names of GCC's and Clang's flags that read or write other files.
bool involves_other_files(std::string_view flag) {
  const std::string_view name = flag.substr(0, flag.find('='));
  if (name.ends_with("-prefix-map")) return false;
  return std::ranges::any_of(Words{"profile",
                                   "coverage",
                                   "branch-probabilities",
                                   "dump",
                                   "stack-usage",
                                   "plugin",
                                   "list",
                                   "opt-info",
                                   "record",
                                   "time-",
                                   "report",
                                   "module",
                                   "callgraph",
                                   "pch",
                                   "split-dwarf",
                                   "compare-debug",
                                   "syntax-only",
                                   "diagnostics-format",
                                   "-output",
                                   "mapping",
                                   "deps",
                                   "directives-only",
                                   "preprocessed",
                                   "llvm",
                                   "embed",
                                   "xray",
                                   "file"},
                             [&](auto part) { return contains(name, part); });
}

}  // namespace

bool is_harmless_host_flag(std::string_view flag) {
  if (starts_with_any(flag, {"-Wp,-D", "-Wp,-U"})) return std::ranges::count(flag, ',') == 1;
  if (starts_with_any(flag, {"-Wp,", "-Wa,"})) return flag == "-Wa,--noexecstack";
  if (starts_with_any(flag, {"-f", "-g", "-m"})) return !involves_other_files(flag);
  return starts_with_any(flag, {"-D", "-U", "-I", "-O", "-W", "-std=", "-stdlib=", "-isystem",
                                "-iquote", "-idirafter", "--sysroot=", "--param=", "--target=",
                                "--gcc-toolchain=", "-pedantic", "-nostdinc"}) ||
         equals_any(flag, {"-w", "-pthread", "-pipe", "-pg", "-ansi", "-rdynamic", "-shared"});
}

bool host_flag_takes_value(std::string_view flag) {
  return equals_any(flag, {"-D", "-U", "-I", "-x", "-include", "-imacros", "-isystem", "-iquote",
                           "-idirafter", "-isysroot", "--sysroot", "--param", "-target"});
}

bool host_flag_affects_parsing(std::string_view flag) {
  return starts_with_any(
      flag, {"-D", "-U", "-I", "-std=", "-include", "-imacros", "-isystem", "-iquote", "-idirafter",
             "--sysroot", "-fsigned-char", "-funsigned-char", "-fchar8_t", "-fno-char8_t"});
}

bool host_flag_records_paths(std::string_view flag) {
  return (flag.starts_with("-g") && flag != "-g0") ||
         starts_with_any(flag, {"-flto", "-fsanitize"});
}

}  // namespace cubinet
