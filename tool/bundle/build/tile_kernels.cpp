#include "bundle/build/tile_kernels.h"

#include <algorithm>
#include <set>

#include "bundle/codes.h"
#include "compile/slice/tokens.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// The attribute that `__tile_global__` stands for.
constexpr std::string_view tile_attribute = "tile_global";
constexpr Version first_with_tile_attribute{13, 0};

bool may_have_tile_kernel(const compile::CompileResult& compiled, const BuildSettings& settings) {
  // Plain nvcc may have been given any flag by a wrapper.
  const bool flags_are_known = !compiled.command.source.empty();
  if (!flags_are_known) return settings.toolkit.version >= first_with_tile_attribute;

  constexpr std::string_view ignored_annotation = "#20360";
  std::string flags;
  for (const Arguments& flag : compiled.command.flags) flags += join(flag, " ") + ' ';
  return contains(join(compiled.messages, ""), ignored_annotation) ||
         contains(flags, tile_attribute) || contains(flags, "enable-tile") ||
         std::ranges::any_of(compiled.includes, [&](const toolkit::Include& include) {
           const bool defines_the_macro = include.path.ends_with("crt/host_defines.h");
           return !defines_the_macro &&
                  search(try_read_file(settings.directory / include.path).value_or(""),
                         tile_attribute);
         });
}

// Where the first one's body starts. A declaration alone takes nothing from the bundle.
// Text that cannot be read is taken to have one, at no known place.
std::optional<std::string> find_tile_definition(std::string_view preprocessed) try {
  if (!search(preprocessed, tile_attribute)) return std::nullopt;
  const compile::TokenizedSource source = compile::tokenize(preprocessed);
  bool in_tile_kernel = false;
  for (size_t token = 3; source[token] != compile::word::end; ++token) {
    if (source.spelling(token) == tile_attribute && source.spelling(token - 3) == "__attribute__")
      in_tile_kernel = true;
    else if (source[token] == ';')
      in_tile_kernel = false;
    else if (source[token] == '{' && in_tile_kernel)
      return source.place_of(token);
  }
  return std::nullopt;
} catch (const compile::CannotSlice&) {
  return std::string();
}

Error tile_kernel_error(const fleet::VariantConfig& variant, const std::string& where) {
  return as_finding(
      {.code = code::missing_kernel,
       .problem = fmt::format("`{}` has a tile kernel, which a bundle cannot hold", variant.source),
       .location = where.empty() ? variant.location : where,
       .notes = {"the runtime launches `__global__` kernels only"},
       .helps = {"move each `__tile_global__` kernel to a source that is compiled as an ordinary "
                 "object, with `cubinet_target` or `cubinet-launch`"}});
}

}  // namespace

void refuse_tile_kernels(const fleet::VariantPlan& variant, const compile::CompileResult& compiled,
                         const BuildSettings& settings, compile::Executor& executor) {
  if (!may_have_tile_kernel(compiled, settings)) return;

  std::set<Target> architectures;
  for (const Target& target : variant.targets) architectures.insert(target.as(ImageKind::ptx));
  for (const Target& architecture : architectures) {
    if (const auto where =
            find_tile_definition(preprocess(variant, architecture, settings, executor)))
      throw tile_kernel_error(variant.config, *where);
  }
}

}  // namespace cubinet::bundle
