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

class IncludeTree::Reader {
 public:
  Reader(IncludeTree& tree, const fs::path& directory) : tree_(tree), directory_(directory) {}

  void read(std::string_view dump) {
    for_each_line(dump, [&](std::string_view line) {
      if (changes_a_macro(line))
        read_change(line);
      else if (const auto marker = line.starts_with("# ") ? read_line_marker(line) : std::nullopt)
        read_marker(*marker, line);
    });
    if (!is_in_source_ || open_.size() != 2) throw CannotDerive(unexpected);
    command_line_.file = &(tree_.files_[""] = scan_file(predefined_, tree_.vocabulary_));
  }

 private:
  static constexpr const char* unexpected = "unexpected line markers";

  void read_change(std::string_view line) {
    const std::string_view rest = line.substr(line.find(' ') + 1);
    const WordId macro = tree_.vocabulary_.id_of(rest.substr(0, rest.find_first_of(" (")));
    open_.back()->macros.emplace(
        macro, std::exchange(definitions_[macro], line.starts_with("#define ") ? line : ""));
    if (open_.size() == 1) predefined_.append(line) += '\n';
  }

  void read_marker(const LineMarker& marker, std::string_view line) {
    if (quoted_source_.empty()) quoted_source_ = marker.quoted_file;
    has_seen_command_line_ |= marker.quoted_file == "\"<command-line>\"";
    if (marker.enters_file) {
      enter(marker, line);
    } else if (returns_to_file(line)) {
      leave(marker, line);
    } else if (open_.size() == 1 && has_seen_command_line_ &&
               marker.quoted_file == quoted_source_) {
      is_in_source_ = true;
      enter(marker, line);
      command_line_.children.emplace(command_line_.children.size(), open_.back());
    }
  }

  void enter(const LineMarker& marker, std::string_view line) {
    const auto [entry, is_first] = tree_.files_.try_emplace(marker.quoted_file);
    if (is_first) {
      std::optional<std::string> text = try_read_file(directory_ / marker.file());
      if (!text) throw CannotDerive("a header cannot be read");
      entry->second = scan_file(tree_.texts_.emplace_back(std::move(*text)), tree_.vocabulary_);
    }
    open_.push_back(&tree_.inclusions_.emplace_back(
        Inclusion{&entry->second, marker.quoted_file, is_first, line}));
  }

  void leave(const LineMarker& marker, std::string_view line) {
    if (open_.size() <= (is_in_source_ ? 2 : 1)) throw CannotDerive(unexpected);
    Inclusion* ended = open_.back();
    open_.pop_back();
    ended->returning = line;
    std::erase_if(ended->macros, [&](auto& it) { return it.second == definitions_[it.first]; });
    const uint64_t place = open_.size() > 1 ? marker.line : command_line_.children.size();
    if (!open_.back()->children.emplace(place, ended).second) throw CannotDerive(unexpected);
  }

  IncludeTree& tree_;
  const fs::path& directory_;
  Inclusion& command_line_ = tree_.inclusions_.emplace_back();
  std::string& predefined_ = tree_.texts_.emplace_back();
  std::vector<Inclusion*> open_{&command_line_};
  std::unordered_map<WordId, std::string_view> definitions_;
  std::string_view quoted_source_;
  bool has_seen_command_line_ = false;
  bool is_in_source_ = false;
};

IncludeTree::IncludeTree(std::string_view dump, const fs::path& directory) {
  Reader(*this, directory).read(dump);
}

}  // namespace cubinet::compile
