#include "compile/headers/skeleton.h"

#include <algorithm>
#include <utility>

#include "util/hash.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using Kind = WrittenDirective::Kind;

constexpr std::string_view piece_start = "# 1 \"<cubinet piece ";
constexpr std::string_view piece_end = "# 1 \"<cubinet end>\"";
constexpr std::string_view idle_include = "#pragma cubinet include ";

// Of each line that is not blank, with its place. Whether GCC marks a macro's expansion as system
// text depends on the markers before it, so that is left out.
Digest digest_of_lines(std::string_view output) {
  Hasher hasher;
  LineMarker here;
  for_each_line(output, [&](std::string_view line) {
    if (const auto marker = line.starts_with("# ") ? read_line_marker(line) : std::nullopt) {
      if (marker->quoted_file != here.quoted_file) hasher.add(marker->quoted_file);
      here = *marker;
      return;
    }
    if (!trim(line).empty()) hasher.add(line).add(here.line);
    ++here.line;
  });
  return hasher.finish();
}

std::string_view base_name_of(std::string_view quoted_file) {
  quoted_file.remove_suffix(1);
  return quoted_file.substr(quoted_file.find_last_of("/\"") + 1);
}

}  // namespace

class Skeleton::Writer {
 public:
  Writer(Skeleton& skeleton, const IncludeTree& tree, const VaryingText& varying)
      : skeleton_(skeleton), tree_(tree), varying_(varying), piece_begin_(skeleton.dump_.begin()) {}

  void write(const Inclusion& inclusion, bool is_conditional) {
    // If a target leaves it out, a later `#include` that was idle here would enter it.
    if (is_conditional && (inclusion.is_first || !inclusion.macros.empty()))
      is_required_ |= is_named_twice(base_name_of(inclusion.quoted_file));
    if (!varying_.files.contains(inclusion.file)) {
      for (const auto& [line, child] : inclusion.children) write(*child, is_conditional);
      return;
    }
    end_piece(inclusion.entering);
    const std::string_view text = inclusion.file->text;
    size_t copied = 0;
    size_t children = 0;
    for (const WrittenDirective& directive : inclusion.file->directives) {
      const bool is_replaced = directive.kind == Kind::includes || directive.kind == Kind::once ||
                               directive.kind == Kind::system_header;
      const bool ends_a_group = directive.kind == Kind::continues || directive.kind == Kind::closes;
      if (!is_replaced && !ends_a_group) continue;
      input_.append(text.substr(copied, (is_replaced ? directive.begin : directive.end) - copied));
      if (!input_.ends_with('\n')) input_ += '\n';
      copied = directive.end;
      if (is_replaced) children += replace(directive, inclusion, is_conditional) ? 1 : 0;
      // In a skipped group, line markers do not count.
      input_ += fmt::format("#line {}\n", directive.next_line);
    }
    if (children != inclusion.children.size()) throw CannotDerive("unexpected line markers");
    input_.append(text.substr(copied)) += "\n\n";
    piece_begin_ = inclusion.returning.begin();
  }

 private:
  // Returns whether it entered a file.
  bool replace(const WrittenDirective& directive, const Inclusion& inclusion, bool is_conditional) {
    if (directive.kind == Kind::system_header)
      input_ += fmt::format("# {} {} 3\n", directive.next_line, inclusion.quoted_file);
    if (directive.kind != Kind::includes) return false;
    const bool may_differ = varying_.conditional_includes.contains(&directive);
    const auto child = inclusion.children.find(directive.next_line);
    if (child == inclusion.children.end()) {
      if (may_differ) input_ += fmt::format("{}{}\n", idle_include, input_.size());
      return false;
    }
    piece_begin_ = child->second->entering.begin();
    write(*child->second, is_conditional || may_differ);
    end_piece(child->second->returning);
    return true;
  }

  // `marker` is its last line, which leads into a file that varies.
  void end_piece(std::string_view marker) {
    const std::string_view text(piece_begin_, marker.end() + 1);
    const std::string start = fmt::format("{}{}>\"", piece_start, skeleton_.pieces_.size());
    input_.append(start) += '\n';
    // The command line gives its own macros again.
    bool is_in_file = !skeleton_.pieces_.empty();
    std::string_view flags;
    std::string_view flags_written;
    for_each_line(text, [&](std::string_view line) {
      if (const auto read = line.starts_with("# ") ? read_line_marker(line) : std::nullopt) {
        // Any other marker may be for the expansion of a system header's macro.
        if (read->enters_file || returns_to_file(line) ||
            (read->is_system && flags.empty() && has_system_pragma(read->quoted_file)))
          flags = system_flags_of(line);
        is_in_file = is_in_file || read->enters_file;
      } else if (is_in_file && changes_a_macro(line)) {
        // What a system header's macro gives is exempt from warnings.
        if (std::exchange(flags_written, flags) != flags)
          input_.append(start).append(flags) += '\n';
        input_.append(line) += '\n';
      }
    });
    input_ += fmt::format("{}\n{}{}\n", piece_end, marker.substr(0, marker.rfind('"') + 1),
                          system_flags_of(marker));
    skeleton_.pieces_.push_back({text, std::exchange(is_required_, false)});
  }

  bool has_system_pragma(std::string_view quoted_file) const {
    const auto file = tree_.files().find(quoted_file);
    return file != tree_.files().end() &&
           std::ranges::count(file->second.directives, Kind::system_header,
                              &WrittenDirective::kind) > 0;
  }

  bool is_named_twice(std::string_view base_name) {
    if (names_of_headers_.empty())
      for (const auto& [name, file] : tree_.files())
        for (const WrittenDirective& it : file.directives)
          if (it.kind == Kind::includes || it.kind == Kind::changes_macro)
            names_of_headers_.append(file.text.substr(it.begin, it.end - it.begin));
    const size_t first = names_of_headers_.find(base_name);
    // A name that stands nowhere was pasted together.
    return first == std::string::npos ||
           search(std::string_view(names_of_headers_).substr(first + 1), base_name);
  }

  Skeleton& skeleton_;
  std::string& input_ = skeleton_.input_;
  const IncludeTree& tree_;
  const VaryingText& varying_;
  const char* piece_begin_;
  bool is_required_ = false;      // of the open piece
  std::string names_of_headers_;  // every directive that could hold one
};

Skeleton::Skeleton(std::string_view dump, const std::filesystem::path& directory,
                   const TargetMacros& macros)
    : dump_(dump) {
  const IncludeTree tree(dump, directory);
  VaryingText varying = find_varying_text(tree, macros);
  varying.files.erase(tree.root().file);
  Writer(*this, tree, varying).write(tree.root(), false);
}

void Skeleton::confirm(std::string_view output) {
  if (digest_of_lines(splice(output, idle_includes_)) != digest_of_lines(dump_))
    throw CannotDerive("the first target's text is not reproduced");
}

std::string Skeleton::splice(std::string_view output) const {
  std::set<std::string> idle_includes;
  std::string dump = splice(output, idle_includes);
  if (!std::ranges::includes(idle_includes_, idle_includes))
    throw CannotDerive("the target includes other headers");
  return dump;
}

std::string Skeleton::splice(std::string_view output, std::set<std::string>& idle_includes) const {
  std::string dump;
  dump.reserve(dump_.size() + output.size() / 4);
  size_t next = 0;
  const auto skip_pieces_before = [&](size_t number) {
    for (; next < number; ++next)
      if (pieces_[next].is_required) throw CannotDerive("the target includes other headers");
  };
  // Before the first piece is only what the skeleton's own command line gives.
  bool is_copying = false;
  for_each_line(output, [&](std::string_view line) {
    if (line.starts_with(piece_start)) {
      is_copying = false;
      const auto number =
          static_cast<size_t>(number_at_start(line.substr(piece_start.size())).value_or(0));
      if (number < next || number >= pieces_.size()) return;
      skip_pieces_before(number);
      dump += pieces_[next++].text;
    } else if (line.starts_with(piece_end)) {
      is_copying = true;
    } else if (line.starts_with(idle_include)) {
      idle_includes.emplace(line);
      dump += '\n';
    } else if (is_copying) {
      dump.append(line) += '\n';
    }
  });
  skip_pieces_before(pieces_.size());
  return dump;
}

}  // namespace cubinet::compile
