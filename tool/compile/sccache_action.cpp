#include "compile/sccache_action.h"

#include <algorithm>
#include <array>

#include "compile/relocation.h"
#include "toolkit/recorded_origins.h"
#include "util/cpp_tokens.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr std::string_view root_mask = "/cubinet.root";
constexpr std::string_view directory_mask = "/cubinet.here/";
// Takes the place of the scratch folder, relative to where the stage runs.
constexpr std::string_view stage_folder = "cubinet.stage/";

// The options whose files sccache stores or hashes, beside the input.
bool names_a_known_file(toolkit::StageOption option) {
  using enum toolkit::StageOption;
  return option == module_id_file || option == host_code_file || option == stub_file ||
         option == device_code_file;
}

// The others are for the host compiler, or name files that the tool's digest covers.
bool reaches_device_tools(std::string_view variable) {
  return !variable.starts_with("NVVMIR_LIBRARY_DIR=") &&
         std::ranges::any_of(
             std::array{"NVVM", "LIBNVVM", "NV_NVVM", "CUDAFE_", "PTXAS_", "OCG_", "LLVMC_"},
             [&](const char* prefix) { return variable.starts_with(prefix); });
}

struct MaskedCommand {
  Arguments arguments;  // with masks in place of paths
  std::string input;
};

// sccache takes the third word from the end as the input, and silently drops any other
// word that follows no option. Returns nothing if it would misread the stage.
std::optional<MaskedCommand> command_for(const toolkit::Stage& stage) {
  MaskedCommand command;
  for (const toolkit::StageArgument& argument : stage.parse()) {
    if (argument.option == toolkit::StageOption::output) continue;
    for (const std::string& word : argument.words) {
      if (!word.starts_with(toolkit::scratch_placeholder)) {
        if (contains(word, toolkit::scratch_placeholder) ||
            argument.option == toolkit::StageOption::operand)
          return std::nullopt;
        command.arguments.push_back(word);
        continue;
      }
      const std::string file = word.substr(toolkit::scratch_placeholder.size());
      if (names_a_known_file(argument.option))
        command.arguments.push_back(std::string(stage_folder) + file);
      else if (command.input.empty() && std::ranges::count(stage.inputs, file) > 0)
        command.input = file;
      else
        return std::nullopt;
    }
  }
  if (command.input.empty() || stage.file_of(toolkit::StageOption::output).empty())
    return std::nullopt;
  command.arguments.insert(
      command.arguments.end(),
      {std::string(stage_folder) + command.input, "-o",
       std::string(stage_folder) + stage.file_of(toolkit::StageOption::output)});
  return command;
}

bool has_marker_in_raw_string(std::string_view text) {
  CppLexer lexer(text);
  for (CppToken token; (token = lexer.next()).kind != TokenKind::end;)
    if (token.kind == TokenKind::literal && contains(token.text, "\n# ")) return true;
  return false;
}

bool asks_for_file_names(std::string_view preprocessed) {
  return search(preprocessed, "__builtin_FILE") ||
         search(preprocessed, "__builtin_source_location");
}

// Why the result would depend on the folder that the stage runs in; or empty.
std::string_view obstacle_to_sharing(const toolkit::Stage& stage, std::string_view input) {
  if (search(input, root_mask) || search(input, directory_mask) || search(input, stage_folder) ||
      (stage.tool == toolkit::Tool::cicc && has_marker_in_raw_string(input)))
    return "its paths cannot be masked";
  if (stage.tool == toolkit::Tool::ptxas)
    return files_dated_by_ptxas(input).empty() ? "" : "ptxas records the times of sources";
  if (toolkit::is_device_debug(stage)) return "device debug information";
  if (toolkit::writes_tile_ir(stage)) return "Tile IR names the folder";
  if (stage.has(toolkit::StageOption::source_in_ptx)) return "cicc reads the sources";
  if (toolkit::records_lines(stage) && asks_for_file_names(input))
    return "code asks for its file's name";
  return {};
}

}  // namespace

SccacheAction::SccacheAction(const Action& local, const toolkit::Stage& stage, const fs::path& root)
    : stage_(stage), root_(PortablePaths(root).base(), root_mask), obstacle_("unusual arguments") {
  const std::optional<MaskedCommand> command = command_for(stage);
  if (!command) return;
  if (toolkit::records_lines(stage)) directory_ = real_path(local.command.directory) / "";

  action_ = {.program = local.program, .command = {command->arguments, local.command.environment}};
  action_.command.arguments.insert(action_.command.arguments.begin(), stage.arguments[0]);
  std::ranges::copy_if(local.variables, std::back_inserter(action_.variables),
                       reaches_device_tools);
  for (const std::string& name : stage.outputs)
    action_.outputs.push_back(std::string(stage_folder) + name);
  for (const auto& [name, file] : local.inputs) {
    if (name == command->input) obstacle_ = obstacle_to_sharing(stage, file->bytes);
    // Made anew in any case, since the digest of a slice leaves out its positions.
    const bool has_paths = name == command->input && stage.tool == toolkit::Tool::cicc &&
                           !asks_for_file_names(file->bytes);
    action_.inputs.emplace_back(std::string(stage_folder) + name,
                                make_file(has_paths ? hide_paths(file->bytes) : file->bytes));
  }
}

std::string SccacheAction::hide_paths(std::string_view preprocessed) const {
  std::string hidden;
  size_t copied = 0;
  for (const std::string_view line : lines(preprocessed)) {
    const auto marker = read_line_marker(line);
    if (!marker) continue;
    const std::string_view path = marker->quoted_file.substr(1);
    const size_t at = path.data() - preprocessed.data();
    hidden += preprocessed.substr(copied, at - copied);
    if (!directory_.empty() && !path.starts_with('/') && !path.starts_with('<'))
      hidden += directory_mask;
    hidden += root_.to_portable(path);
    copied = at + path.size();
  }
  return hidden.append(preprocessed.substr(copied));
}

std::string SccacheAction::restore_paths(std::string_view text, std::string_view directory) const {
  return replace_all(root_.to_local(replace_all(text, directory_mask, directory)), stage_folder,
                     toolkit::scratch_placeholder);
}

void SccacheAction::restore(ActionResult& result) const {
  result.out = restore_paths(result.out, "");
  result.err = restore_paths(result.err, "");
  for (size_t i = 0; stage_.tool == toolkit::Tool::cicc && i < result.outputs.size(); ++i) {
    // Only in the code does cicc make a relative path absolute.
    const bool is_code = stage_.outputs[i] == stage_.file_of(toolkit::StageOption::output);
    result.outputs[i] =
        make_file(restore_paths(result.outputs[i]->bytes, is_code ? directory_ : ""));
  }
}

}  // namespace cubinet::compile
