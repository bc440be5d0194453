// The files that one run of the preprocessor entered, from its output with `-dD`.
#pragma once

#include <deque>
#include <filesystem>
#include <map>

#include "compile/headers/header_scan.h"

namespace cubinet::compile {

// One entry into a file.
struct Inclusion {
  const WrittenFile* file = nullptr;
  std::string_view quoted_file;
  bool is_first = false;  // into that file
  // The markers of the output at which it starts, and at which its includer goes on.
  std::string_view entering;
  std::string_view returning;
  // Those that its own lines have left changed, each with the line that defined it before.
  std::map<WordId, std::string_view> macros;
  // By the number of the line after the `#include`. Those of the command line come in order.
  std::map<uint64_t, Inclusion*> children;
};

class IncludeTree {
 public:
  // Reads the files again, from that folder. Throws CannotDerive.
  IncludeTree(std::string_view dump, const std::filesystem::path& directory);
  IncludeTree(const IncludeTree&) = delete;
  IncludeTree& operator=(const IncludeTree&) = delete;

  // Its file has the command line's macros. Its last child is the source, which ends the output.
  const Inclusion& root() const { return inclusions_.front(); }
  const std::map<std::string_view, WrittenFile>& files() const { return files_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }

 private:
  class Reader;

  std::deque<std::string> texts_;
  Vocabulary vocabulary_;
  std::map<std::string_view, WrittenFile> files_;
  std::deque<Inclusion> inclusions_;
};

// Where a line of output ends. One that holds a raw string goes on to that string's last line.
size_t end_of_line(std::string_view text, size_t at);

template <typename Visit>
void for_each_line(std::string_view output, Visit visit) {
  for (size_t at = 0, end = 0; at < output.size(); at = end + 1) {
    end = std::min(end_of_line(output, at), output.size());
    visit(output.substr(at, end - at));
  }
}

inline bool changes_a_macro(std::string_view line) {
  return line.starts_with("#define ") || line.starts_with("#undef ");
}

inline bool returns_to_file(std::string_view marker) {
  return marker.substr(marker.rfind('"')).starts_with("\" 2");
}

// ` 3 4` of `# 1 "a.h" 1 3 4`
std::string_view system_flags_of(std::string_view marker);

}  // namespace cubinet::compile
