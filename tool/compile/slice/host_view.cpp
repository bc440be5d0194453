#include "compile/slice/host_view.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::compile {
namespace {

// In the source's order. Members are visited too.
template <typename Visit>
void for_each_function(const Outline& outline, const Declaration& declaration, Visit& visit) {
  if (declaration.body != 0) visit(declaration);
  if (declaration.members.end == 0) return;
  for (const Declaration& member : read_members(outline.source, outline.brackets, declaration))
    for_each_function(outline, member, visit);
}

// Every slice keeps it, or else only kept code can use it. Its errors are thus raised for each
// target, and it cannot choose anything for other code.
bool speaks_for_itself(const Declaration& function) {
  return function.has_device_only_body() || (function.on_device && !function.is_template &&
                                             !function.is_evaluated() && !function.is_doubtful);
}

class ViewReader {
 public:
  explicit ViewReader(const TokenizedSource& source) : source_(source) {}

  void leave_out_body_of(const Declaration& function) {
    const size_t begin = source_.tokens[function.body].offset + 1;
    // What stands in for a template's body ends on the line of its closing brace.
    const size_t end = source_.tokens[function.span.end - 1].offset;
    read_to(begin, true);
    Hasher body;
    for (uint32_t token = function.body; token < function.span.end; ++token)
      body.add(source_.spelling(token));
    view_.bodies.push_back({body.finish(), function.body});
    read_to(end, false);
  }

  // Only whole arguments, as `TORCH_CHECK` and `assert` pass `__LINE__`.
  void leave_out_numbers_of(const Declaration& function) {
    for (uint32_t token = function.body; token < function.span.end; ++token) {
      if (source_[token] != word::literal || !is_any(source_[token - 1], "(,") ||
          !is_any(source_[token + 1], "),"))
        continue;
      const auto number = whole_number(source_.spelling(token));
      if (!number || source_.spelling(token)[0] == '0') continue;
      read_to(source_.tokens[token].offset, true);
      add("@");
      view_.numbers.push_back({static_cast<uint32_t>(view_.lines.size() - 1), *number});
      at_ += source_.tokens[token].length;
    }
  }

  HostView finish() {
    read_to(source_.text.size(), true);
    // White space counts within a raw string, and a line of one could pass for a marker.
    for (size_t token = 0; token < source_.tokens.size(); ++token) {
      if (source_[token] != word::literal || !contains(source_.spelling(token), "\n")) continue;
      if (contains(source_.spelling(token), "\n#")) throw CannotSlice("a directive in a string");
      text_ += source_.spelling(token);
    }
    view_.digest = digest_of(text_);
    return std::move(view_);
  }

 private:
  void read_to(size_t end, bool is_seen) {
    while (at_ < end) {
      const size_t stop = std::min(source_.text.find('\n', at_), end);
      const std::string_view piece = source_.text.substr(at_, stop - at_);
      if (origin_ + 1 < source_.origins.size() && source_.origins[origin_ + 1].offset == at_) {
        line_ = source_.origins[++origin_].line;
        at_ = stop + 1;
        continue;
      }
      // A pragma's effect may outlast the body.
      if (is_seen || (piece.starts_with('#') && !contains(piece, "unroll"))) add(trim(piece));
      line_ += stop < end ? 1 : 0;
      at_ = std::min(stop + 1, end);
    }
  }

  void add(std::string_view piece) {
    if (piece.empty()) return;
    const Origin& origin = source_.origins[origin_];
    if (view_.quoted_files.empty() || view_.quoted_files.back() != origin.quoted_file)
      text_.append(origin.quoted_file) += '\n';
    text_.append(origin.is_system ? "3" : " ").append(piece) += '\n';
    view_.lines.push_back(line_);
    view_.quoted_files.push_back(origin.quoted_file);
  }

  const TokenizedSource& source_;
  HostView view_;
  std::string text_;
  size_t at_ = 0;
  size_t origin_ = 0;
  uint32_t line_ = 1;
};

}  // namespace

Digest digest_of_interface(const Outline& outline) {
  Hasher hasher;
  for (const Declaration& declaration : outline.declarations) {
    if (declaration.in_library) continue;
    uint32_t token = declaration.span.begin;
    const auto read_to = [&](uint32_t end) {
      for (; token < end; ++token) hasher.add(outline.source.spelling(token));
    };
    auto skip = [&](const Declaration& function) {
      if (!speaks_for_itself(function)) return;
      // The host cannot even name such a function, so a target may well lack it.
      const bool is_hidden = !function.is_member && !function.is_kernel && !function.on_host;
      read_to(is_hidden ? function.span.begin : function.body);
      token = function.span.end;
    };
    for_each_function(outline, declaration, skip);
    read_to(declaration.span.end);
  }
  return hasher.finish();
}

HostView host_view_of(const Outline& outline) {
  const TokenizedSource& source = outline.source;
  ViewReader reader(source);
  auto leave_out = [&](const Declaration& function) {
    if (function.has_device_only_body() && source[function.body] == '{')
      reader.leave_out_body_of(function);
    else if (!function.is_evaluated())
      reader.leave_out_numbers_of(function);
  };
  for (const Declaration& declaration : outline.declarations)
    if (!declaration.in_library) for_each_function(outline, declaration, leave_out);
  return reader.finish();
}

}  // namespace cubinet::compile
