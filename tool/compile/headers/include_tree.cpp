#include "compile/headers/include_tree.h"

#include <utility>

#include "util/cpp_tokens.h"
#include "util/files.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::compile {

size_t end_of_line(std::string_view text, size_t at) {
  const size_t end = text.find('\n', at);
  if (!contains(text.substr(at, end - at), "R\"")) return end;
  CppLexer lexer(text, at);
  CppToken token = lexer.next();
  while (!token.ends_line()) token = lexer.next();
  return token.kind == TokenKind::end ? std::string_view::npos : lexer.offset() - 1;
}

std::string_view system_flags_of(std::string_view marker) {
  const std::string_view flags = marker.substr(marker.rfind('"') + 1);
  return flags.substr(flags.starts_with(" 1") || flags.starts_with(" 2") ? 2 : 0);
}

IncludeTree::IncludeTree(std::string_view dump, const fs::path& directory) {
  constexpr const char* unexpected = "unexpected line markers";
  Inclusion& command_line = inclusions_.emplace_back();
  std::string& predefined = texts_.emplace_back();
  std::vector<Inclusion*> open{&command_line};
  std::unordered_map<WordId, std::string_view> definitions;
  std::string_view quoted_source;
  bool has_seen_command_line = false;
  bool is_in_source = false;

  for_each_line(dump, [&](std::string_view line) {
    if (changes_a_macro(line)) {
      const std::string_view rest = line.substr(line.find(' ') + 1);
      const WordId macro = vocabulary_.id_of(rest.substr(0, rest.find_first_of(" (")));
      open.back()->macros.emplace(
          macro, std::exchange(definitions[macro], line.starts_with("#define ") ? line : ""));
      if (open.size() == 1) predefined.append(line) += '\n';
      return;
    }
    const auto marker = line.starts_with("# ") ? read_line_marker(line) : std::nullopt;
    if (!marker) return;
    if (quoted_source.empty()) quoted_source = marker->quoted_file;
    has_seen_command_line |= marker->quoted_file == "\"<command-line>\"";
    if (marker->enters_file) {
      open.push_back(&enter(line, directory));
    } else if (returns_to_file(line)) {
      if (open.size() <= (is_in_source ? 2 : 1)) throw CannotDerive(unexpected);
      Inclusion* ended = open.back();
      open.pop_back();
      ended->returning = line;
      std::erase_if(ended->macros, [&](auto& it) { return it.second == definitions[it.first]; });
      const uint64_t place =
          is_in_source || open.size() > 1 ? marker->line : open[0]->children.size();
      if (!open.back()->children.emplace(place, ended).second) throw CannotDerive(unexpected);
    } else if (open.size() == 1 && has_seen_command_line && marker->quoted_file == quoted_source) {
      is_in_source = true;
      open.push_back(&enter(line, directory));
      command_line.children.emplace(command_line.children.size(), open.back());
    }
  });
  if (!is_in_source || open.size() != 2) throw CannotDerive(unexpected);
  command_line.file = &(files_[""] = scan_file(predefined, vocabulary_));
}

Inclusion& IncludeTree::enter(std::string_view marker, const fs::path& directory) {
  const LineMarker read = *read_line_marker(marker);
  const auto [entry, is_first] = files_.try_emplace(read.quoted_file);
  if (is_first) {
    std::optional<std::string> text = try_read_file(directory / read.file());
    if (!text) throw CannotDerive("a header cannot be read");
    entry->second = scan_file(texts_.emplace_back(std::move(*text)), vocabulary_);
  }
  return inclusions_.emplace_back(Inclusion{&entry->second, read.quoted_file, is_first, marker});
}

}  // namespace cubinet::compile
