// Preprocesses an edited source without reading its headers again.
//
// Nearly all of the preprocessor's time goes to headers, which an edit below the last `#include`
// cannot change. So a first run, with GCC's `-dD`, records the text that each `#include` line of
// the source gave, and the macros that it left defined. A later run *replays* them: the
// preprocessor gets only the macros, and the text is spliced back into its output.
//
//   source            replay's input     its output       after splicing
//   #include "a.h"    #define N 4                         int f(int);      <- recorded from a.h
//   int x = f(N);     int x = f(N);      int x = f(4);    int x = f(4);
//
// Why this is safe: the source's own lines still go through the real preprocessor, and a header
// reaches them only through macros. What a header gives depends on the files that it reads, which
// the caller checks, and on the source above its `#include`, which is in the key as
// SourceText::preamble.
//
// `-dD` does not show everything: not the value of `__COUNTER__`, nor what `pop_macro` restores.
// Each macro whose value is in doubt is therefore a trap: it is defined as `__COUNTER__`, and the
// replay fails if the counter has moved by its end. A trap cannot catch `#ifdef`, so a source that
// names such a macro is not replayed at all. After any failure, the caller preprocesses as usual.
#pragma once

#include "compile/headers/source_text.h"

namespace cubinet::compile {

struct RecordedInclude {
  std::string text;    // empty if a guard or a condition skipped it
  std::string macros;  // as directives
};

struct HeaderRecording {
  std::string quoted_source;  // as line markers spell it
  // What the command line includes, and then one for each of the source's lines.
  std::vector<RecordedInclude> includes;
  std::vector<std::string> doubtful_macros;
};

struct MacroDump {
  std::string text;  // as without `-dD`, but for blank lines
  HeaderRecording recording;
};

// The macros that a `pop_macro` in some text may restore. Any other that is undefined stays so, as
// `isnan` does after `<cmath>`.
class PoppedMacros {
 public:
  void read(std::string_view text);
  bool may_hold(std::string_view macro) const { return is_unknown_ || names_.contains(macro); }

 private:
  std::set<std::string, std::less<>> names_;
  bool is_unknown_ = false;
};

// Nothing if the output of `-dD` is not as expected.
std::optional<MacroDump> read_macro_dump(std::string_view dump, const SourceText& source,
                                         const PoppedMacros& popped);

// What to preprocess, without `-include`. `source` must have the preamble that was recorded.
// Nothing if it names a macro in doubt.
std::optional<std::string> replay_input(const HeaderRecording& recording, const SourceText& source);
// The whole preprocessed source, from the preprocessor's output for that input.
std::optional<std::string> splice_headers(std::string_view output, const HeaderRecording& recording,
                                          const SourceText& source);

}  // namespace cubinet::compile
