#include <numeric>

#include "compile/kernels/live_ir.h"
#include "compile/kernels/ptx_parts.h"
#include "fuzz/entry_points.h"
#include "toolkit/host_text.h"

namespace cubinet::fuzz {

bool bitcode(std::string_view input) {
  const size_t marker = std::min(input.find(splicer_marker), input.size());
  const std::string_view bits = input.substr(0, marker);
  const std::string_view text =
      input.substr(std::min(marker + splicer_marker.size(), input.size()));
  toolkit::cut_out_fatbin(text);
  toolkit::digest_without_positions(text);

  const auto module = unless<formats::FormatError>([&] {
    formats::IrSpelling with_lines;
    with_lines.path = [](const std::string& path) { return path; };
    compile::digest_of_live_ir(formats::read_ir(bits, with_lines));
    return formats::read_ir(bits);
  });
  if (!module) return false;
  compile::digest_of_live_ir(*module);
  return unless<compile::CannotSplice>([&] {
           const std::vector<compile::KernelGroup> groups = compile::group_kernels(*module);
           std::vector<size_t> all(groups.size());
           std::iota(all.begin(), all.end(), 0);
           compile::find_companions(*module, groups, {all.back()});
           const auto parts = compile::divide_ptx(text, *module, groups, all);
           return compile::splice_ptx(parts, *module, groups) == text;
         })
      .value_or(false);
}

}  // namespace cubinet::fuzz
