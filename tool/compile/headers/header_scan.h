// Reads a source file's directives and words as they are written, whatever their conditions.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace cubinet::compile {

// The other targets must be preprocessed in full. what() says why.
class CannotDerive : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using WordId = uint32_t;

// Numbers the identifiers of all files. Their texts must outlive it.
class Vocabulary {
 public:
  WordId id_of(std::string_view word) {
    const auto [entry, is_new] = ids_.try_emplace(word, words_.size());
    if (is_new) words_.push_back(word);
    return entry->second;
  }
  const WordId* find(std::string_view word) const {
    const auto found = ids_.find(word);
    return found == ids_.end() ? nullptr : &found->second;
  }
  const std::vector<std::string_view>& words() const { return words_; }

  // These stand for `##` and for any string.
  const WordId paste = 0;
  const WordId string = 1;

 private:
  std::unordered_map<std::string_view, WordId> ids_;
  std::vector<std::string_view> words_{"", ""};
};

struct WrittenDirective {
  enum class Kind { opens, continues, closes, changes_macro, includes, once, system_header, other };

  Kind kind = Kind::other;
  size_t begin = 0;  // offsets of whole lines
  size_t end = 0;
  size_t words_before = 0;     // of the file's
  uint32_t next_line = 0;      // the number of the line at `end`
  WordId macro = 0;            // that it defines, undefines, pushes or pops
  std::vector<WordId> words;   // that may be expanded; not a macro's parameters
  std::vector<WordId> tested;  // by `defined` or `#ifdef`
  std::vector<std::pair<WordId, uint32_t>> compared;  // with a number, as in `A >= 700`
};

struct WrittenFile {
  std::string_view text;
  std::vector<WrittenDirective> directives;
  std::vector<WordId> words;     // outside them
  bool has_macro_stack = false;  // `#pragma push_macro` or `pop_macro`
  bool is_unusual = false;       // it has `#line`, or a directive that we do not know
};

// Throws CannotDerive.
WrittenFile scan_file(std::string_view text, Vocabulary& vocabulary);

}  // namespace cubinet::compile
