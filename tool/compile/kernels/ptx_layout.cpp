#include "compile/kernels/ptx_layout.h"

namespace cubinet::compile::ptx_layout {

using formats::PtxItem;

Position position_of(Kind kind, size_t place, std::string_view suffix,
                     const formats::IrModule& module) {
  Position position{.section = section_of(kind), .place = place};
  for (const std::string_view field : split(suffix, field_mark))
    position.fields.push_back(whole_number(field).value_or(0));
  // LLVM 7 puts the fields at the module's end, and later ones in the variable's place.
  if (module.llvm_version <= 7) position.round = position.fields.size();
  return position;
}

bool initialises_to(std::string_view variable, std::string_view text) {
  std::string bytes;
  for (const unsigned char byte : text) bytes += fmt::format(", {}", byte);
  // CUDA 12 writes the final NUL.
  const std::string start = bytes.replace(0, 2, "= {");
  return contains(variable, start + "}") || contains(variable, start + ", 0}");
}

std::string_view without_lead(std::string_view text) {
  while (text.starts_with('\n') || text.starts_with("\t// .globl"))
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return text;
}

// The first body is announced before the declarations.
std::string lay_out(const std::vector<PtxItem>& items) {
  const auto announce = [](const PtxItem& item) {
    return item.text.starts_with(".visible") ? fmt::format("\t// .globl\t{}\n", item.name) : "";
  };
  const auto first = std::ranges::find_if(items, has_body, &PtxItem::kind);
  if (first == items.end() || items[0].kind != Kind::header) throw CannotSplice("no kernel");
  std::string ptx = std::string(items[0].text) + '\n' + announce(*first);
  for (auto item = items.begin() + 1; item != items.end(); ++item) {
    if (item >= first) ptx += item == first ? "\n" : announce(*item);
    ptx += item->text;
  }
  return ptx;
}

}  // namespace cubinet::compile::ptx_layout
