#include "toolkit/stage_options.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::toolkit {
namespace {

struct StageOptionRow {
  StageOption option;
  StageValue value;
  std::string_view spellings[5];
};

using Option = StageOption;
using Value = StageValue;

constexpr StageOptionRow host_options[] = {
    {Option::output, Value::scratch_file, {"-o"}},
    {Option::preprocess_only, Value::none, {"-E"}},
    {Option::compile_only, Value::none, {"-c"}},
    {Option::language, Value::text, {"-x"}},
    {Option::define, Value::text, {"-D"}},
    {Option::include_folder, Value::text, {"-I", "-isystem"}},
    {Option::forced_include, Value::text, {"-include"}},
    {Option::forced_macros, Value::text, {"-imacros"}},
    {Option::input_charset, Value::none, {"-finput-charset"}},
    {Option::system_root, Value::text, {"-isysroot"}},
    {Option::multiarch, Value::text, {"-imultiarch"}},
    {Option::other, Value::text, {"-U", "-iquote", "-idirafter"}},
    {Option::other, Value::text, {"--sysroot", "--param", "-target"}}};

// cudafe++, cicc, ptxas, tileiras and fatbinary agree on these.
constexpr StageOptionRow device_options[] = {
    {Option::output, Value::scratch_file, {"-o"}},
    {Option::target, Value::text, {"-arch"}},
    {Option::source_name, Value::file_name, {"--orig_src_file_name"}},
    {Option::source_path, Value::file_name, {"--orig_src_path_name"}},
    {Option::identity, Value::file_name, {"--ident"}},
    {Option::makes_module_id, Value::none, {"--gen_module_id_file"}},
    {Option::module_id_file, Value::scratch_file, {"--module_id_file_name"}},
    {Option::host_code_file, Value::scratch_file, {"--gen_c_file_name"}},
    {Option::device_code_file, Value::scratch_file, {"--gen_device_file_name"}},
    {Option::stub_file, Value::file_name, {"--stub_file_name"}},
    {Option::fatbin_file, Value::scratch_file, {"--create"}},
    {Option::fatbin_header, Value::file_name, {"--include_file_name"}},
    {Option::tile_fatbin_header, Value::file_name, {"--include_alt_file_name"}},
    {Option::lto_file, Value::scratch_file, {"-olto"}},
    {Option::relocatable, Value::none, {"--device-c"}},
    {Option::device_debug, Value::none, {"-g", "--debug_mode"}},
    {Option::line_info, Value::none, {"-generate-line-info"}},
    {Option::source_in_ptx, Value::none, {"-show-src"}},
    {Option::keeps_unused_functions, Value::none, {"--keep-device-functions"}},
    {Option::warnings_as_errors, Value::none, {"--promote_warnings"}},
    {Option::warnings_as_errors, Value::text, {"--diag_error"}},
    {Option::enable_tile, Value::none, {"--enable-tile"}},
    {Option::tile_only, Value::none, {"--tile-only"}},
    {Option::simt_only, Value::none, {"--simt-only"}},
    {Option::other, Value::text, {"--cmdline", "--cicc-cmdline", "--tileir-cmdline"}},
    {Option::other, Value::text, {"--host-arch", "--host-os", "--id-suffix", "--frandom-seed"}},
    {Option::other, Value::text, {"--Ofast-compile", "-sanitize", "--sanitize", "-e", "--entry"}},
    {Option::other, Value::text, {"-compress-mode", "--compress-mode"}},
    {Option::other, Value::text, {"-dlcm", "--def-load-cache", "-dscm", "--def-store-cache"}},
    {Option::other, Value::text, {"--diag_suppress", "--diag_warning", "--diag_remark"}}};

// The option that starts at the first of these words.
StageArgument parse_first(Tool tool, std::span<const std::string> words) {
  const std::string_view word = words[0];
  if (!word.starts_with('-')) return {.value = word, .words = words.first(1)};

  // The host compiler takes `-DNAME=1` and `-Ifolder`; all take `-name=value`.
  const bool is_glued = is_hosts(tool) && is_one_of(word.substr(0, 2), {"-D", "-U", "-I"});
  const std::string_view name = word.substr(0, is_glued ? 2 : word.find('='));
  StageArgument argument{Option::unknown, Value::unknown, name, {}, words.first(1)};
  using Table = std::span<const StageOptionRow>;
  for (const StageOptionRow& row : is_hosts(tool) ? Table(host_options) : Table(device_options)) {
    if (std::ranges::count(row.spellings, name) == 0) continue;
    argument.option = row.option;
    argument.meaning = row.value;
  }

  const bool takes_next = words.size() > 1 && (argument.option == Option::unknown
                                                   ? !is_hosts(tool) && !words[1].starts_with('-')
                                                   : argument.meaning != Value::none);
  if (name != word) {
    argument.value = word.substr(name.size() + (is_glued ? 0 : 1));
  } else if (takes_next) {
    argument.value = words[1];
    argument.words = words.first(2);
  }
  return argument;
}

bool is_named_for_a_file(std::string_view option) {
  return std::ranges::any_of(split(option, "-_"), [](std::string_view word) {
    return is_one_of(
        word, {"o", "l", "optf", "file", "path", "dir", "directory", "output", "list", "xref",
               "trace", "dump", "log", "pch", "preinclude", "controls", "library", "create"});
  });
}

bool may_be_a_file(std::string_view value, const fs::path& directory) {
  if (whole_number(value) || is_one_of(value, {"true", "false"})) return false;
  return contains(value, "/") || contains(value, "file=") || value.starts_with('@') ||
         is_file(directory / value);
}

}  // namespace

std::string_view to_string(Tool tool) {
  constexpr std::string_view names[] = {"preprocess", "cudafe++",  "cicc",        "ptxas",
                                        "tileiras",   "fatbinary", "host compile"};
  return names[static_cast<size_t>(tool)];
}

std::vector<StageArgument> parse_stage_arguments(Tool tool,
                                                 std::span<const std::string> arguments) {
  std::vector<StageArgument> parsed;
  for (size_t i = 0; i < arguments.size(); i += parsed.back().words.size())
    parsed.push_back(parse_first(tool, arguments.subspan(i)));
  return parsed;
}

bool names_other_file(const StageArgument& argument, const fs::path& directory) {
  if (argument.meaning == Value::text || argument.meaning == Value::file_name ||
      contains(argument.value, scratch_placeholder))
    return false;
  return argument.meaning == Value::scratch_file || may_be_a_file(argument.value, directory) ||
         (argument.option == Option::unknown &&
          (is_named_for_a_file(argument.name) || contains(argument.name, "/")));
}

}  // namespace cubinet::toolkit
