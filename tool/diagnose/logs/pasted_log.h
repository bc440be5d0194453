// A log as people paste it, and phrases found in it.
//
// Letter case, colours, quotes and spacing do not count. A phrase may be wrapped over
// lines, each with a timestamp or a CI prefix. Those come in too many shapes to strip,
// so at a line's end the search simply looks a short way ahead for the next word.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet::diagnose {

struct LogMatch {
  size_t line = 0;  // from zero
  size_t last_line = 0;
  std::vector<std::string> parts;  // one for each placeholder, in the log's own letter case
};

class PastedLog {
 public:
  explicit PastedLog(std::string_view bytes);

  // The phrase is in lower case and starts with a word. In it, `{}` stands for one word
  // and `{...}` for some of a line. Only the first few matches on lines that differ.
  std::vector<LogMatch> find(std::string_view phrase) const;

  size_t line_count() const { return starts_.size(); }
  // Without colours.
  std::string_view line(size_t index) const;

 private:
  struct Attempt;

  bool match(std::string_view phrase, size_t at, Attempt& attempt) const;
  bool match_gap(std::string_view rest, size_t at, Attempt& attempt) const;
  bool match_part(std::string_view rest, bool one_word, size_t at, Attempt& attempt) const;
  bool splits_a_word(size_t at) const;
  size_t line_of(size_t offset) const;

  std::string text_;    // ends with a line feed
  std::string folded_;  // of the same length: lower case, with blanks for quotes
  std::vector<size_t> starts_;
};

}  // namespace cubinet::diagnose
