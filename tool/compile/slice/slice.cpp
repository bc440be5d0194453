#include "compile/slice/slice.h"

#include <algorithm>

#include "compile/slice/file_kinds.h"
#include "compile/slice/reachability.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

bool is_operator_mark(Symbol symbol) {
  return symbol < word::literal && symbol != ';' && symbol != '{' && symbol != '}';
}

// One flag for each token.
std::vector<bool> tokens_to_keep(const TokenizedSource& source, const Outline& outline,
                                 const std::vector<bool>& kept_declarations) {
  std::vector<bool> kept(source.tokens.size());
  const auto keep = [&](Span span) {
    std::fill(kept.begin() + span.begin, kept.begin() + span.end, true);
  };
  const auto keep_block = [&](uint32_t index) {
    for (; index != 0 && !kept[outline.blocks[index].close]; index = outline.blocks[index].parent) {
      keep(outline.blocks[index].head);
      kept[outline.blocks[index].close] = true;
    }
  };
  for (size_t i = 0; i < outline.declarations.size(); ++i) {
    if (!kept_declarations[i]) continue;
    keep(outline.declarations[i].span);
    keep_block(outline.declarations[i].block);
  }
  // Even an empty namespace matters: cicc's symbol visibility follows the exact order
  // of the libraries' namespaces and pragmas. A user's may be named by a using-directive.
  for (uint32_t i = 1; i < outline.blocks.size(); ++i) {
    const Block& block = outline.blocks[i];
    const bool affects_lookup = !block.is_unnamed || source[block.head.begin] == word::inline_;
    if (block.file != FileKind::user || (block.is_first_of_its_namespace && affects_lookup))
      keep_block(i);
  }
  for (size_t token = 0; token < kept.size(); ++token) {
    if (source[token] != word::directive || !is_stateful_pragma(source, token)) continue;
    if (makes_a_warning_an_error(source, token)) throw CannotSlice("warnings are errors");
    kept[token] = true;
  }
  return kept;
}

// Flags the first token of each kept function or variable that cicc might call unused only
// because its uses were dropped.
std::vector<bool> declarations_to_mark_unused(const TokenizedSource& source, const Outline& outline,
                                              const std::vector<bool>& kept) {
  std::vector<bool> in_dropped_code(source.names.size());
  for (size_t token = 0; token < kept.size(); ++token)
    if (!kept[token]) in_dropped_code[source[token]] = true;

  std::vector<bool> marked_unused(kept.size());
  for (const Declaration& declaration : outline.declarations) {
    const Symbol first = source[declaration.span.begin];
    const bool attribute_may_precede = is_word(first) && first != word::extern_ &&
                                       first != word::extension && first != word::namespace_;
    const bool is_function_or_variable = !declaration.is_template &&
                                         !declaration.is_instantiation && !declaration.is_class &&
                                         !declaration.is_alias;
    marked_unused[declaration.span.begin] =
        attribute_may_precede && is_function_or_variable &&
        (declaration.is_internal || !declaration.is_function) &&
        std::ranges::any_of(declaration.names, [&](Symbol name) { return in_dropped_code[name]; });
  }
  return marked_unused;
}

class SliceWriter {
 public:
  explicit SliceWriter(const TokenizedSource& source) : source_(source) {
    // The first marker names the translation unit.
    if (source.origins.size() > 1)
      sliced_.text = fmt::format("# 1 {}\n", source.origins[1].quoted_file);
    for (const std::string_view name : {"__builtin_LINE", "__builtin_COLUMN", "__builtin_FILE",
                                        "__builtin_FILE_NAME", "__builtin_source_location"})
      position_builtins_.push_back(source.find(name));
  }

  void write(Span span, bool may_be_unused) {
    const uint32_t begin = source_.tokens[span.begin].offset;
    const Token& last = source_.tokens[span.end - 1];
    if (may_be_unused) sliced_.text += "__attribute__((unused))\n";
    write_position(span.begin);
    sliced_.text.append(source_.text.substr(begin, last.offset + last.length - begin)) += '\n';

    for (uint32_t token = span.begin; token < span.end; ++token) {
      const Token& current = source_.tokens[token];
      note_system_header_boundary(current.offset);
      key_text_ += source_.spelling(token);
      // Only between operators does a space matter, as in `- -`.
      const bool both_marks =
          is_operator_mark(current.symbol) && is_operator_mark(source_[token + 1]);
      if (!both_marks || !source_.touches_next(token)) key_text_ += '\n';
      if (is_name(current.symbol) && std::ranges::count(position_builtins_, current.symbol) > 0)
        sliced_.asks_position = true;
    }
  }

  SlicedSource finish() {
    sliced_.tokens = digest_of(key_text_);
    return std::move(sliced_);
  }

 private:
  // The same tokens may compile in a system header, and give a warning or an error elsewhere.
  void note_system_header_boundary(uint32_t offset) {
    const bool was_system = source_.origins[origin_].is_system;
    while (origin_ + 1 < source_.origins.size() && source_.origins[origin_ + 1].offset <= offset)
      ++origin_;
    if (source_.origins[origin_].is_system != was_system) key_text_ += "#\n";
  }

  void write_position(uint32_t token) {
    const Origin& origin = source_.origin_of(token);
    const uint32_t offset = source_.tokens[token].offset;
    if (counted_to_ <= origin.end) {
      counted_to_ = origin.end;
      line_ = origin.line;
    }
    line_ += std::count(source_.text.begin() + counted_to_, source_.text.begin() + offset, '\n');
    counted_to_ = offset;
    if (!origin.quoted_file.empty())
      sliced_.text +=
          fmt::format("# {} {}{}\n", line_, origin.quoted_file, origin.is_system ? " 3" : "");
    sliced_.text.append(offset - (source_.text.rfind('\n', offset) + 1), ' ');
  }

  const TokenizedSource& source_;
  SlicedSource sliced_;
  std::string key_text_;
  std::vector<Symbol> position_builtins_;
  size_t origin_ = 0;  // of the last token written
  uint32_t counted_to_ = 0;
  uint64_t line_ = 0;
};

}  // namespace

SlicedSource slice_source(std::string_view preprocessed, std::string_view toolkit_folder) {
  const TokenizedSource source = tokenize(preprocessed);
  const Brackets brackets(source);
  Outline outline = outline_of(source, brackets);
  classify_files(source, toolkit_folder, outline);
  const std::vector<bool> reachable = reachable_declarations(source, brackets, outline);
  const std::vector<bool> kept = tokens_to_keep(source, outline, reachable);
  const std::vector<bool> marked_unused = declarations_to_mark_unused(source, outline, kept);

  SliceWriter writer(source);
  for (uint32_t begin = 0, end = 0; begin < kept.size(); begin = end) {
    end = begin + 1;
    if (!kept[begin]) continue;
    while (kept[end] && !marked_unused[end]) ++end;
    writer.write({begin, end}, marked_unused[begin]);
  }
  SlicedSource sliced = writer.finish();
  sliced.is_whole = std::ranges::count(reachable, false) == 0;
  return sliced;
}

}  // namespace cubinet::compile
