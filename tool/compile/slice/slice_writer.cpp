#include "compile/slice/slice_writer.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::compile {
namespace {

class SliceWriter {
 public:
  explicit SliceWriter(const TokenizedSource& source) : source_(source) {
    // The first marker names the translation unit.
    if (source.origins.size() > 1) text_ = fmt::format("# 1 {}\n", source.origins[1].quoted_file);
  }

  void write(Span span) {
    const uint32_t begin = source_.tokens[span.begin].offset;
    const Token& last = source_.tokens[span.end - 1];
    move_to(span.begin);
    written_to_ = last.offset + last.length;
    text_ += source_.text.substr(begin, *written_to_ - begin);
    if (last.symbol == word::directive) insert("\n");
  }

  void insert(std::string_view text) {
    text_ += text;
    if (written_to_ && !contains(text, "\n"))
      *written_to_ += text.size();
    else
      written_to_.reset();
  }

  std::string finish() { return std::move(text_ += '\n'); }

 private:
  // A macro's expansion may be a line of many thousand columns, which is padded only once.
  void move_to(uint32_t token) {
    const size_t offset = source_.tokens[token].offset;
    const size_t line_start = source_.text.rfind('\n', offset) + 1;
    if (written_to_ && *written_to_ > line_start && *written_to_ <= offset) {
      text_.append(offset - *written_to_, ' ');
      return;
    }
    const Origin& origin = source_.origin_of(token);
    if (counted_to_ <= origin.end) {
      counted_to_ = origin.end;
      line_ = origin.line;
    }
    line_ += std::count(source_.text.begin() + counted_to_, source_.text.begin() + offset, '\n');
    counted_to_ = offset;
    text_ += '\n';
    if (!origin.quoted_file.empty())
      text_ += fmt::format("# {} {}{}\n", line_, origin.quoted_file, origin.is_system ? " 3" : "");
    text_.append(offset - line_start, ' ');
  }

  const TokenizedSource& source_;
  std::string text_;
  std::optional<size_t> written_to_;  // the source's offset that the text ends at
  size_t counted_to_ = 0;             // the offset that `line_` is for
  uint64_t line_ = 0;
};

}  // namespace

std::string write_slice(const TokenizedSource& source, const std::vector<bool>& kept,
                        const std::map<uint32_t, std::string>& insertions) {
  SliceWriter writer(source);
  auto insertion = insertions.begin();
  const auto next_insertion = [&] {
    return insertion == insertions.end() ? UINT32_MAX : insertion->first;
  };
  for (uint32_t begin = 0, end = 0; begin < kept.size(); begin = end) {
    if (next_insertion() == begin) writer.insert(insertion++->second);
    end = begin + 1;
    if (!kept[begin]) continue;
    while (end < kept.size() && kept[end] && end != next_insertion()) ++end;
    writer.write({begin, end});
  }
  for (; insertion != insertions.end(); ++insertion) writer.insert(insertion->second);
  return writer.finish();
}

}  // namespace cubinet::compile
