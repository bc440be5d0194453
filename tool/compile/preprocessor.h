// Runs the preprocessor for a target in `fast` mode: after an edit to the source alone, on
// recorded headers. If that run fails or has anything to say, the headers are read after all.
#pragma once

#include "compile/slice/header_replay.h"
#include "compile/workbench.h"

namespace cubinet::compile {

class FastPreprocessor {
 public:
  // `source` is the file that is compiled, and `started` is from before it was read.
  FastPreprocessor(Workbench& workbench, std::string source, const Toolset& tools, const Site& site,
                   FileTime started);
  FastPreprocessor(const FastPreprocessor&) = delete;
  FastPreprocessor& operator=(const FastPreprocessor&) = delete;

  // Like Workbench::execute, but the output's blank lines and line markers may differ.
  StageResult run(const toolkit::Stage& stage) const;

 private:
  Digest key_of(const toolkit::Stage& stage, const SourceText& source) const;
  StageResult record(const toolkit::Stage& stage, const SourceText& source) const;
  std::optional<std::string> snapshot_of_headers(std::string_view preprocessed) const;
  std::optional<StageResult> replay(const toolkit::Stage& stage, const HeaderRecording& recording,
                                    const SourceText& source) const;

  Workbench& workbench_;
  const Toolset& tools_;
  const Site& site_;
  FileTime started_;
  std::string path_;
  std::optional<std::string> bytes_;
  std::optional<SourceText> source_;  // views `bytes_`
};

}  // namespace cubinet::compile
