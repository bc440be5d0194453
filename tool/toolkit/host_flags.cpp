#include "toolkit/host_flags.h"

#include <algorithm>
#include <initializer_list>

#include "util/text.h"

namespace cubinet::toolkit {
namespace {

using Words = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view flag, Words prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return flag.starts_with(prefix); });
}

// The families of GCC's and Clang's flags that read or write other files, report on the run
// itself, or change what the preprocessor's output says.
constexpr std::string_view involved_families =
    " -fauto-profile -fbasic-block-sections -fbranch-probabilities -fbuiltin-module-map"
    " -fcallgraph-info -fcodegen-data -fcompare-debug -fcoverage -fcreate-profile -fcs-profile"
    " -fcxx-modules -fdebug-cpp -fdeps -fdirectives-only -fdump -fembed -fimplicit-module"
    " -fimplicit-modules -fkeep-system-includes -fmemory-profile -fmodule -fmodules -fopt-info"
    " -foptimization-record -fpass-plugin -fpch -fplugin -fprebuilt -fpreprocessed -fprofile"
    " -frecord -frewrite -fsave-optimization-record -fself-test -fstack-usage -fstats"
    " -fsyntax-only -ftest-coverage -fthin-link-bitcode -fthinlto-index -ftime -fvtv -fxray"
    " -gen -gmodules -gsplit-dwarf -mllvm ";

// `-fprofile-use` is of the family `-fprofile`; `-flifetime-dse` is not of `-ftime`.
bool is_of_involved_family(std::string_view name) {
  for (size_t end = 0; end != std::string_view::npos;) {
    end = name.find('-', end + 1);
    if (is_in(involved_families, name.substr(0, end))) return true;
  }
  return false;
}

bool involves_other_files(std::string_view flag) {
  const std::string_view name = flag.substr(0, flag.find('='));
  const std::string_view value = flag.substr(name.size());
  const bool only_turns_off = starts_with_any(name, {"-fno-", "-gno-", "-mno-"});
  const bool value_is_text =
      name.ends_with("-prefix-map") || name.ends_with("-compilation-dir") ||
      starts_with_any(name, {"-frandom-seed", "-fuse-ld", "-finstrument-functions-exclude-"});
  if (only_turns_off || value_is_text) return false;
  if (is_of_involved_family(name) || std::ranges::count(split(name, "-"), "report") > 0)
    return true;
  // For the flags to come, as `-fsanitize-ignorelist=` and `-fdiagnostics-format=sarif-file` did.
  const auto ends_name = [&](std::string_view ending) { return name.ends_with(ending); };
  return !value.empty() &&
         (contains(value, "/") || value.ends_with("-file") ||
          std::ranges::any_of(Words{"list", "-file", "-path", "-dir", "-output"}, ends_name));
}

// `-Wp,-U_FORTIFY_SOURCE,-D_FORTIFY_SOURCE=3`
bool passes_only_macros(std::string_view flag) {
  return std::ranges::all_of(split(flag.substr(flag.find(',')), ","), [](std::string_view part) {
    return part.size() > 2 && starts_with_any(part, {"-D", "-U"});
  });
}

}  // namespace

bool is_harmless_host_flag(std::string_view flag) {
  if (flag.starts_with("-Wp,")) return passes_only_macros(flag);
  if (flag.starts_with("-Wa,")) return flag == "-Wa,--noexecstack";
  if (starts_with_any(flag, {"-f", "-g", "-m"})) return !involves_other_files(flag);
  return starts_with_any(flag, {"-D",
                                "-U",
                                "-I",
                                "-O",
                                "-W",
                                "-std=",
                                "-stdlib=",
                                "-isystem",
                                "-iquote",
                                "-idirafter",
                                "--sysroot=",
                                "--param=",
                                "--target=",
                                "--gcc-toolchain=",
                                "--gcc-install-dir=",
                                "-pedantic",
                                "-nostdinc",
                                "-l",
                                "-L",
                                "-static"}) ||
         is_one_of(flag, {"-w", "-pthread", "-pipe", "-pg", "-ansi", "-rdynamic", "-shared", "-pie",
                          "-no-pie", "-s"});
}

bool host_flag_affects_parsing(std::string_view flag) {
  return starts_with_any(
      flag, {"-D", "-U", "-I", "-std=", "-include", "-imacros", "-isystem", "-iquote", "-idirafter",
             "--sysroot", "-fsigned-char", "-funsigned-char", "-fchar8_t", "-fno-char8_t"});
}

bool host_flag_records_paths(std::string_view flag) {
  return (flag.starts_with("-g") && flag != "-g0") ||
         starts_with_any(flag, {"-flto", "-fsanitize", "-finstrument-functions-exclude-file"});
}

}  // namespace cubinet::toolkit
