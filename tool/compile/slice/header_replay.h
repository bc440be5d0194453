// Preprocesses an edited source without reading its headers again.
//
// A first run with GCC's `-dD` shows, for each `#include` of the source, the text that it
// gave and the macros that it left. Later the preprocessor gets the source with those macros
// in place of each include, and the text is put back into its output.
//
// `-dD` does not show everything: not the value of `__COUNTER__`, nor what `pop_macro`
// restores. So each macro in doubt is defined as `__COUNTER__`, and the replay fails if that
// has moved by its end.
#pragma once

#include "compile/slice/source_text.h"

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

// Nothing if the output of `-dD` is not as expected.
std::optional<MacroDump> read_macro_dump(std::string_view dump, const SourceText& source);

// What to preprocess, without `-include`. `source` must have the preamble that was recorded.
// Nothing if it names a macro in doubt.
std::optional<std::string> replay_input(const HeaderRecording& recording, const SourceText& source);
// The whole preprocessed source, from the preprocessor's output for that input.
std::optional<std::string> splice_headers(std::string_view output, const HeaderRecording& recording,
                                          const SourceText& source);

}  // namespace cubinet::compile
