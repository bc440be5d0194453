#include "compile/path_masks.h"

#include "toolkit/recorded_origins.h"
#include "util/line_marker.h"
#include "util/portable_paths.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr std::string_view root_mask = "/cubinet.root/";
constexpr std::string_view directory_mask = "/cubinet.here/";

bool has_marker_in_raw_string(std::string_view text) {
  constexpr size_t longest_delimiter = 16;
  for (size_t at = 0; (at = text.find("R\"", at)) != std::string_view::npos; ++at) {
    const std::string_view rest = text.substr(at + 2);
    const size_t open = rest.find_first_of("( )\\\t\n");
    if (open > longest_delimiter || rest[open] != '(') continue;
    const size_t close = rest.find(')' + std::string(rest.substr(0, open)) + '"');
    if (close != std::string_view::npos && search(rest.substr(0, close), "\n# ")) return true;
  }
  return false;
}

}  // namespace

bool can_be_masked(std::string_view text) {
  return !search(text, root_mask) && !search(text, directory_mask) && !search(text, stage_folder) &&
         !has_marker_in_raw_string(text);
}

bool asks_for_file_names(std::string_view preprocessed) {
  return search(preprocessed, "__builtin_FILE") ||
         search(preprocessed, "__builtin_source_location");
}

PathMasks::PathMasks(const CompileJob& job, const toolkit::Stage& stage)
    : is_cicc_(stage.tool == toolkit::Tool::cicc) {
  if (const PortablePaths root(job.root); !root.base().empty()) root_ = root.base() + '/';
  if (std::error_code ignored; toolkit::records_lines(stage))
    directory_ = fs::canonical(job.directory, ignored) / "";
}

std::string PathMasks::mask(std::string_view input) const {
  if (!is_cicc_ || asks_for_file_names(input)) return std::string(input);
  std::string masked;
  size_t copied = 0;
  for (const std::string_view line : lines(input)) {
    const auto marker = read_line_marker(line);
    if (!marker) continue;
    const std::string_view path = marker->quoted_file.substr(1);
    const size_t at = path.data() - input.data();
    if (!root_.empty() && path.starts_with(root_)) {
      masked.append(input.substr(copied, at - copied)).append(root_mask);
      copied = at + root_.size();
    } else if (!directory_.empty() && !path.starts_with('/') && !path.starts_with('<')) {
      masked.append(input.substr(copied, at - copied)).append(directory_mask);
      copied = at;
    }
  }
  return masked.append(input.substr(copied));
}

std::string PathMasks::unmask_output(std::string bytes, bool is_code) const {
  if (!is_cicc_) return bytes;
  return unmask_text(is_code ? replace_all(bytes, directory_mask, directory_) : bytes);
}

std::string PathMasks::unmask_text(std::string_view text) const {
  return replace_all(replace_all(replace_all(text, directory_mask, ""), root_mask, root_),
                     stage_folder, toolkit::scratch_placeholder);
}

}  // namespace cubinet::compile
