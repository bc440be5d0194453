#include "bundle/build/ptx_lowering.h"

#include <algorithm>
#include <map>

#include "fleet/plan/plan.h"
#include "formats/cubin.h"
#include "formats/ptx.h"

namespace cubinet::bundle {
namespace {

constexpr Version first_with_byte_masks{8, 3};

// Of those that some driver has.
std::optional<Version> version_after(Version version) {
  const std::optional<Version> cuda = first_cuda_compiling({version.major, version.minor + 1});
  return cuda ? ptx_of_cuda(*cuda) : std::nullopt;
}

std::string with_version(std::string_view ptx, Version version) {
  std::string_view rest = ptx;
  formats::take_ptx_token(rest);
  const std::string_view old = formats::take_ptx_token(rest);
  return std::string(ptx).replace(old.data() - ptx.data(), old.size(), to_string(version));
}

// nvcc marks the padding in a wide load with this hint, unasked. Spaces keep the lines' numbers.
void drop_byte_masks(std::string& ptx) {
  std::string_view rest = ptx;
  for (std::string_view token; !(token = formats::take_ptx_token(rest)).empty();) {
    if (token != ".pragma" || !formats::take_ptx_token(rest).starts_with("\"used_bytes_mask ") ||
        formats::take_ptx_token(rest) != ";")
      continue;
    std::fill_n(&ptx[token.data() - ptx.data()], rest.data() - token.data(), ' ');
  }
}

std::map<std::string_view, std::string_view> machine_code(std::string_view cubin) {
  std::map<std::string_view, std::string_view> code;
  const formats::Elf elf(cubin);
  for (const formats::ElfSection& section : elf.sections())
    if (section.name.starts_with(".text")) code[section.name] = section.bytes.view();
  return code;
}

}  // namespace

std::string as_ptx_version(std::string_view ptx, Version version) {
  std::string text = with_version(ptx, version);
  if (version < first_with_byte_masks) drop_byte_masks(text);
  return text;
}

std::string lower_ptx(std::string_view ptx, const Assembler& assemble) {
  const Version own = formats::read_ptx_traits(ptx).ptx;
  // Upwards, since a refusal costs only a parse.
  for (std::optional version = fleet::lowest_ptx; version && *version < own;
       version = version_after(*version)) {
    std::string text(ptx);
    if (*version < first_with_byte_masks) drop_byte_masks(text);
    std::string lowered = with_version(text, *version);
    const std::optional<std::string> result = assemble(lowered);
    const std::optional<std::string> expected = result ? assemble(text) : std::nullopt;
    if (result && expected && machine_code(*result) == machine_code(*expected)) return lowered;
  }
  return std::string(ptx);
}

}  // namespace cubinet::bundle
