#include "diagnose/logs/pasted_log.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "util/interrupt.h"
#include "util/text.h"
#include "util/text_file.h"

namespace cubinet::diagnose {
namespace {

constexpr size_t longest_prefixes = 160;
constexpr size_t longest_part = 300;
constexpr size_t most_matches = 200;
constexpr std::string_view one_word_mark = "{}";
constexpr std::string_view some_text_mark = "{...}";

// The length of the colour or cursor sequence that the text starts with, if any.
size_t escape_length(std::string_view text) {
  // As a terminal gets it, as JSON has it, and as some viewers show it.
  for (const std::string_view start : {"\x1b[", "\\u001b[", "^[["}) {
    if (!text.starts_with(start)) continue;
    const size_t last = text.find_first_not_of("0123456789;?", start.size());
    return last == std::string_view::npos || text[last] == '\n' ? start.size() : last + 1;
  }
  return 0;
}

// A log that many programs add to may start in UTF-16 and go on in UTF-8, and converting would
// lose the later lines. Without their zero bytes, both parts read as ASCII.
std::string decode(std::string_view bytes) {
  std::string text = to_utf8(bytes);
  if (std::ranges::count(text, '\n') != std::ranges::count(bytes, '\n')) text = bytes;
  std::erase(text, '\0');
  return text;
}

std::string clean(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size() + 1);
  for (size_t at = 0; at < bytes.size(); ++at) {
    const char c = bytes[at];
    if (const size_t length =
            c == '\x1b' || c == '\\' || c == '^' ? escape_length(bytes.substr(at)) : 0;
        length != 0)
      at += length - 1;
    else if (c != '\r')
      text += c == '\t' ? ' ' : c;
    else if (at + 1 < bytes.size() && bytes[at + 1] != '\n' && bytes[at + 1] != '\r')
      text += ' ';  // a progress line that rewrites itself is still one line
  }
  if (!text.ends_with('\n')) text += '\n';
  return text;
}

std::string fold(std::string_view text) {
  std::string folded = lowercase(text);
  std::ranges::replace_if(folded, [](char c) { return c == '\'' || c == '"' || c == '`'; }, ' ');
  for (const std::string_view mark : {"\u2018", "\u2019", "\u201c", "\u201d", "\u00a0"})
    for (size_t at = 0; (at = folded.find(mark, at)) != std::string::npos;)
      folded.replace(at, mark.size(), mark.size(), ' ');
  return folded;
}

}  // namespace

struct PastedLog::Attempt {
  std::vector<std::string_view> parts;
  size_t end = 0;
};

PastedLog::PastedLog(std::string_view bytes) : text_(clean(decode(bytes))), folded_(fold(text_)) {
  for (size_t at = 0; at < text_.size(); at = text_.find('\n', at) + 1) starts_.push_back(at);
}

std::string_view PastedLog::line(size_t index) const {
  const std::string_view rest = std::string_view(text_).substr(starts_.at(index));
  return rest.substr(0, rest.find('\n'));
}

size_t PastedLog::line_of(size_t offset) const {
  return std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
}

bool PastedLog::splits_a_word(size_t at) const {
  return at > 0 && is_word_character(folded_[at - 1]) && is_word_character(folded_[at]);
}

bool PastedLog::match(std::string_view phrase, size_t at, Attempt& attempt) const {
  for (; !phrase.empty(); phrase.remove_prefix(1), ++at) {
    if (phrase.starts_with(' ')) return match_gap(phrase.substr(1), at, attempt);
    for (const std::string_view mark : {one_word_mark, some_text_mark})
      if (phrase.starts_with(mark))
        return match_part(phrase.substr(mark.size()), mark == one_word_mark, at, attempt);
    if (folded_[at] != phrase[0]) return false;
  }
  attempt.end = at;
  return !splits_a_word(at);
}

bool PastedLog::match_gap(std::string_view rest, size_t at, Attempt& attempt) const {
  if (splits_a_word(at)) return false;
  while (folded_[at] == ' ') ++at;
  if (folded_[at] != '\n') return match(rest, at, attempt);
  // With nothing to follow it, a placeholder would take the next line's prefix.
  if (rest == one_word_mark || rest == some_text_mark) return false;
  const size_t end = std::min(at + longest_prefixes, folded_.size());
  // A placeholder would fit a prefix too, so it first tries what is indented.
  if (rest.starts_with('{'))
    for (size_t next = at + 3; next < end; ++next)
      if (folded_.compare(next - 2, 2, "  ") == 0 && folded_[next] != ' ' &&
          match(rest, next, attempt))
        return true;
  for (size_t next = at + 1; next < end; ++next)
    if (folded_[next] != ' ' && folded_[next] != '\n' && !splits_a_word(next) &&
        match(rest, next, attempt))
      return true;
  return false;
}

bool PastedLog::match_part(std::string_view rest, bool one_word, size_t at,
                           Attempt& attempt) const {
  const std::string_view ahead = std::string_view(folded_).substr(at, longest_part);
  std::string_view part = ahead.substr(0, ahead.find_first_of(one_word ? " \n" : "\n"));
  if (rest.empty()) part = part.substr(0, part.find_last_not_of(" .,;:)]!\\") + 1);
  for (size_t length = rest.empty() ? part.size() : 1; length > 0 && length <= part.size();
       ++length) {
    if (splits_a_word(at + length)) continue;
    attempt.parts.push_back(std::string_view(text_).substr(at, length));
    if (match(rest, at + length, attempt)) return true;
    attempt.parts.pop_back();
  }
  return false;
}

std::vector<LogMatch> PastedLog::find(std::string_view phrase) const {
  throw_if_interrupted();
  const std::string_view first = phrase.substr(0, phrase.find_first_of(" {"));
  std::vector<LogMatch> matches;
  std::set<std::vector<std::string_view>> seen;
  for (size_t at = 0; matches.size() < most_matches; at += first.size()) {
    const void* found = memmem(&folded_[at], folded_.size() - at, first.data(), first.size());
    if (!found) break;
    at = static_cast<const char*>(found) - folded_.data();
    Attempt attempt;
    if (splits_a_word(at) || !match(phrase, at, attempt)) continue;
    // Without placeholders, it is the rest of the line that tells matches apart.
    const size_t index = line_of(at);
    if (seen.insert(attempt.parts.empty() ? std::vector{line(index)} : attempt.parts).second)
      matches.push_back(
          {index, line_of(attempt.end - 1), {attempt.parts.begin(), attempt.parts.end()}});
  }
  return matches;
}

}  // namespace cubinet::diagnose
