// Tells which kind of file each part of a preprocessed source comes from.
//
// The *platform* is the standard library and the toolkit. The rules that drop the most rely on how
// its headers are written, so they apply only there. Any other library is treated as carefully as
// the user's code, even under `-isystem`.
#pragma once

#include <string_view>
#include <vector>

#include "compile/slice/tokens.h"

namespace cubinet::compile {

enum class FileKind {
  user,
  third_party,  // any other system header
  platform,
};

class FileKinds {
 public:
  FileKinds(const TokenizedSource& source, std::string_view toolkit_folder);

  bool is_user_code(Span span) const { return of(span) == FileKind::user; }
  bool is_platform_code(Span span) const { return of(span) == FileKind::platform; }

 private:
  FileKind of(Span span) const;

  const TokenizedSource& source_;
  std::vector<FileKind> by_origin_;
};

}  // namespace cubinet::compile
