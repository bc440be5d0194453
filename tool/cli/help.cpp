#include "cli/help.h"

#include <algorithm>

#include "util/append.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

constexpr size_t widest_label = 26;
constexpr size_t narrowest_description = 36;

struct Entry {
  std::string label;
  std::string description;
};

std::string paragraph(std::string_view text, size_t width, size_t indent = 0) {
  std::string lines;
  for (const std::string& line : wrap(text, width - std::min(indent, width)))
    lines += std::string(indent, ' ') + line + '\n';
  return lines;
}

// A description stands beside its label if there is room, and otherwise below it.
std::string section(std::string_view heading, const std::vector<Entry>& entries, size_t width) {
  if (entries.empty()) return {};
  size_t indent = 6;
  for (const Entry& entry : entries)
    if (entry.label.size() <= widest_label) indent = std::max(indent, entry.label.size() + 4);
  if (indent + narrowest_description > width) indent = 6;

  std::string text = fmt::format("\n{}:\n", heading);
  for (const auto& [label, description] : entries) {
    std::string lines = paragraph(description, width, indent);
    if (label.size() + 4 <= indent)
      lines.replace(2, label.size(), label);
    else
      text += "  " + label + '\n';
    text += lines;
  }
  return text;
}

// Not wrapped, so that it can be copied.
std::string example_section(const Program& program, const std::string& example) {
  return "\nExample:" +
         replace_all(replace_all('\n' + example, "\ncubinet ", '\n' + program.name + ' '), "\n",
                     "\n  ") +
         '\n';
}

std::string label_of(const Option& option) {
  if (option.is_positional())
    return option.names + (std::holds_alternative<Strings*>(option.target) ? "..." : "");
  return replace_all(option.names, ",", ", ") +
         (option.placeholder.empty() ? "" : ' ' + option.placeholder);
}

std::string description_of(const Option& option) {
  std::string text = option.help;
  if (option.is_positional() && !option.choices.empty()) text = option.placeholder + ". " + text;
  return option.need == Need::required && !option.is_positional() ? text + " (required)" : text;
}

}  // namespace

std::string program_help(const Program& program, size_t width) {
  const auto entry = [](const Command& command) {
    return Entry{std::string(command.name), std::string(command.summary)};
  };
  return paragraph(program.summary, width) +
         fmt::format("\nUsage: {} COMMAND [OPTIONS]\n", program.name) +
         section("Commands", transformed(program.commands, entry), width) +
         section("Options",
                 {{"-h, --help", "Print this help; after a command, that command's"},
                  {"--version", "Print the version"}},
                 width) +
         example_section(program, program.example);
}

std::string command_help(const Program& program, const Command& command, const std::string& remark,
                         const std::vector<Option>& options, const std::string& example,
                         size_t width) {
  std::string synopsis = fmt::format("Usage: {} {} [OPTIONS]", program.name, command.name);
  std::vector<Entry> arguments;
  std::vector<Entry> named;
  std::string ending;
  for (const Option& option : options) {
    const std::string label = label_of(option);
    if (option.names == "--")
      ending = " [" + label + "...]";
    else
      (option.is_positional() ? arguments : named).push_back({label, description_of(option)});
    if (option.is_positional())
      synopsis += option.need == Need::required ? ' ' + label : " [" + label + ']';
  }
  return paragraph(command.summary, width) + (remark.empty() ? "" : paragraph(remark, width)) +
         '\n' + paragraph(synopsis + ending, width) + section("Arguments", arguments, width) +
         section("Options", named, width) + example_section(program, example);
}

}  // namespace cubinet::cli
