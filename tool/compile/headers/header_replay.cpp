#include "compile/headers/header_replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compile/headers/include_tree.h"
#include "util/cpp_tokens.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr size_t npos = std::string_view::npos;

// Their values depend on which file is preprocessed, and where it lies.
constexpr std::array<std::string_view, 4> doubtful_builtins{"__BASE_FILE__", "__TIMESTAMP__",
                                                            "__has_include", "__has_include_next"};

// They see or restore a macro without expanding it, which `__COUNTER__` cannot detect.
bool inspects_other_macros(std::string_view definition) {
  for (const std::string_view word : {"defined", "push_macro", "pop_macro"})
    for (size_t at = 0; (at = definition.find(word, at)) != npos; at += word.size()) {
      const std::string_view after = definition.substr(at + word.size());
      if (!is_identifier_character(definition[at - 1]) &&
          (after.empty() || !is_identifier_character(after[0])))
        return true;
    }
  return false;
}

std::string trap_for(std::string_view macro) {
  return fmt::format("#define {} __COUNTER__", macro);
}

// Names a made-up file for an include's macros, and so marks where its text goes in the output.
std::string placeholder_marker(size_t include) {
  return fmt::format("# 1 \"<cubinet include {}>\"", include);
}

std::string line_marker(const HeaderRecording& recording, const SourceText& source,
                        size_t include) {
  return fmt::format("# {} {}", include == 0 ? 1 : source.includes[include - 1].next_line,
                     recording.quoted_source);
}

class DumpReader {
 public:
  DumpReader(const SourceText& source, const PoppedMacros& popped)
      : source_(source), popped_(popped) {
    result_.recording.includes.resize(source.includes.size() + 1);
  }

  std::optional<MacroDump> read(std::string_view dump) {
    result_.text.reserve(dump.size());
    for (size_t at = 0, end = 0; at < dump.size(); at = end + 1) {
      end = end_of_line(dump, at);
      if (end == npos || !read_line(dump.substr(at, end - at))) return std::nullopt;
      result_.text += '\n';
    }
    if (section_ != Section::source) return std::nullopt;
    result_.recording.doubtful_macros.assign(doubtful_.begin(), doubtful_.end());
    return std::move(result_);
  }

 private:
  enum class Section { builtins, command_line, source, header };

  struct Change {
    std::string_view name;
    std::string_view definition;  // empty for `#undef`
    std::string_view flags;       // of the file that it is in
  };

  bool read_line(std::string_view line) {
    if (changes_a_macro(line)) return read_change(line);
    if (const auto marker = read_line_marker(line); marker && !read_marker(*marker, line))
      return false;
    result_.text += line;
    return true;
  }

  bool read_change(std::string_view line) {
    const std::string_view rest = line.substr(line.find(' ') + 1);
    const std::string_view name = rest.substr(0, rest.find_first_of(" ("));
    const bool defines = line.starts_with("#define ");
    if (defines) ever_defined_.insert(name);
    // A replay reads the command line and the source for itself. But once a macro is undefined,
    // a header's `pop_macro` restores it without a trace.
    const bool is_in_header = depth_ > 0;
    const bool may_be_restored =
        section_ == Section::source && !defines && ever_defined_.contains(name);
    const bool needs_trap = section_ == Section::command_line && inspects_other_macros(line);
    if (is_in_header || may_be_restored || needs_trap) {
      const auto [entry, is_new] = change_index_.emplace(name, changes_.size());
      if (is_new) changes_.emplace_back();
      changes_[entry->second] = {name, defines ? line : "", flags_};
    }
    return !line.ends_with('\\') && !contains(line, "\n");
  }

  bool read_marker(const LineMarker& marker, std::string_view line) {
    std::string& quoted_source = result_.recording.quoted_source;
    if (quoted_source.empty()) quoted_source = marker.quoted_file;
    const bool returns = returns_to_file(line);
    flags_ = system_flags_of(line);
    if (returns && depth_ == 0) return false;
    depth_ += (marker.enters_file ? 1 : 0) - (returns ? 1 : 0);

    if (section_ == Section::builtins && marker.quoted_file == "\"<command-line>\"") {
      section_ = Section::command_line;
    } else if (section_ == Section::command_line && depth_ == 0 &&
               marker.quoted_file == quoted_source) {
      finish_include(0);
    } else if (section_ == Section::source && depth_ > 0) {
      section_ = Section::header;
      include_start_ = result_.text.size();
    } else if (section_ == Section::header && depth_ == 0) {
      const auto& includes = source_.includes;
      const auto include = std::ranges::find(includes, marker.line, &IncludeLine::next_line);
      const size_t index = include - includes.begin() + 1;
      // GCC 9 returns from a source's last line as if from the line before.
      if (include == includes.end() || !result_.recording.includes[index].text.empty())
        return false;
      finish_include(index);
    }
    return true;
  }

  void finish_include(size_t index) {
    RecordedInclude& include = result_.recording.includes[index];
    include.text = result_.text.substr(include_start_);
    std::string_view flags;
    for (const Change& change : changes_) {
      // What a system header's macro gives is exempt from warnings.
      if (std::exchange(flags, change.flags) != change.flags)
        include.macros.append(placeholder_marker(index)).append(flags) += '\n';
      include.macros.append("#undef ").append(change.name) += '\n';
      // `pop_macro` shows as an `#undef`.
      const bool is_doubtful = change.definition.empty() ? ever_defined_.contains(change.name) &&
                                                               popped_.may_hold(change.name)
                                                         : inspects_other_macros(change.definition);
      if (is_doubtful) doubtful_.insert(change.name);
      include.macros.append(is_doubtful ? trap_for(change.name) : change.definition) += '\n';
    }
    changes_.clear();
    change_index_.clear();
    section_ = Section::source;
  }

  const SourceText& source_;
  const PoppedMacros& popped_;
  MacroDump result_;
  Section section_ = Section::builtins;
  int depth_ = 0;
  std::string_view flags_;
  size_t include_start_ = 0;

  std::vector<Change> changes_;  // the last of each macro in this include
  std::unordered_map<std::string_view, size_t> change_index_;  // in `changes_`
  std::unordered_set<std::string_view> ever_defined_;
  std::set<std::string_view> doubtful_{doubtful_builtins.begin(), doubtful_builtins.end()};
};

}  // namespace

// As in `pop_macro("min")`, or `pop_macro(\"min\")` within a string.
void PoppedMacros::read(std::string_view text) {
  constexpr std::string_view pragma = "pop_macro";
  if (!search(text, pragma)) return;
  for (size_t at = 0; (at = text.find(pragma, at)) != npos;) {
    at += pragma.size();
    const std::string_view rest =
        text.substr(std::min(text.find_first_not_of(" \t(\\", at), text.size()));
    const size_t end = rest.find_first_of("\"\\", 1);
    if (rest.starts_with('"') && end > 1 &&
        contains(text.substr(at, rest.data() - text.data() - at), "("))
      names_.emplace(rest.substr(1, end - 1));
    else
      is_unknown_ = true;
  }
}

std::optional<MacroDump> read_macro_dump(std::string_view dump, const SourceText& source,
                                         const PoppedMacros& popped) {
  return DumpReader(source, popped).read(dump);
}

std::optional<std::string> replay_input(const HeaderRecording& recording,
                                        const SourceText& source) {
  const auto is_named = [&](const std::string& macro) { return source.names.contains(macro); };
  if (std::ranges::any_of(recording.doubtful_macros, is_named) ||
      contains(source.text, "push_macro") || contains(source.text, "pop_macro"))
    return std::nullopt;

  // Only a system header may redefine a builtin without a warning.
  std::string input = "# 1 \"<cubinet>\" 3\n";
  for (const std::string_view builtin : doubtful_builtins)
    input += fmt::format("#undef {}\n{}\n", builtin, trap_for(builtin));

  for (size_t index = 0, copied = 0; index < recording.includes.size(); ++index) {
    const RecordedInclude& include = recording.includes[index];
    if (!include.text.empty())
      input += fmt::format("{}\n{}{}\n", placeholder_marker(index), include.macros,
                           line_marker(recording, source, index));
    if (index == source.includes.size()) {
      input += source.text.substr(copied);
      break;
    }
    const IncludeLine& line = source.includes[index];
    input += source.text.substr(copied, line.begin - copied);
    copied = line.end;
    // In a skipped group a line marker would not count, so the lines themselves stay.
    if (recording.includes[index + 1].text.empty())
      input.append("#").append(
          std::count(source.text.begin() + line.begin, source.text.begin() + line.end, '\n'), '\n');
  }
  return input + "\n#if __COUNTER__ != 0\n#error\n#endif\n";
}

std::optional<std::string> splice_headers(std::string_view output, const HeaderRecording& recording,
                                          const SourceText& source) {
  size_t size = output.size();
  for (const RecordedInclude& include : recording.includes) size += include.text.size();
  std::string text;
  text.reserve(size);

  for (size_t index = 0; index < recording.includes.size(); ++index) {
    if (recording.includes[index].text.empty()) continue;
    const std::string marker = line_marker(recording, source, index);
    const size_t begin = output.find(placeholder_marker(index));
    const size_t end = output.find('\n' + marker + '\n', begin);
    if (end == npos) return std::nullopt;
    // Before the first is only what the replay's own command line gives.
    if (index > 0) text += output.substr(0, begin);
    text.append(recording.includes[index].text).append(marker).append(index > 0 ? " 2" : "");
    output.remove_prefix(end + 1 + marker.size());
  }
  return std::move(text.append(output));
}

}  // namespace cubinet::compile
