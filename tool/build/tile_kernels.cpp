#include "build/tile_kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "prune/tokens.h"
#include "support/line_marker.h"
#include "support/text.h"

namespace cubinet {
namespace {

// The attribute that `__tile_global__` stands for.
constexpr std::string_view tile_attribute = "tile_global";

struct Mentions {
  bool any = false;
  Digest inputs;  // of all that decides what the preprocessor makes
};

Mentions find_mentions(const VariantPlan& variant, const CompileResult& compiled,
                       const BuildSettings& settings) {
  constexpr std::string_view ignored_annotation = "#20360";
  bool any = std::ranges::any_of(compiled.messages, [&](const std::string& message) {
    return contains(message, ignored_annotation);
  });
  Hasher hasher;
  hasher.add("no tile kernel 1").add(settings.toolkit.full_version).add(settings.host_compiler);
  for (const Target& target : variant.targets) hasher.add(to_string(target));
  for (const std::string& flag : describe_variant(variant.config, settings).flags) {
    any |= contains(flag, tile_attribute) || contains(flag, "enable-tile");
    hasher.add(flag);
  }
  const auto add_file = [&](const std::string& path) {
    const std::string text = try_read_file(settings.directory / path).value_or("");
    const bool defines_the_macro = path.ends_with("crt/host_defines.h");
    any |= !defines_the_macro && search(text, tile_attribute);
    hasher.add(text);
  };
  for (const Include& include : compiled.includes) add_file(include.path);
  for (const std::string& path : compiled.command.response_files) add_file(path);
  return {any, hasher.finish()};
}

std::string place_of_token(const TokenizedSource& source, size_t token) {
  const Origin& origin = source.origin_of(token);
  const std::string_view before =
      source.text.substr(origin.end, source.tokens[token].offset - origin.end);
  return fmt::format("{}:{}", LineMarker{.quoted_file = origin.quoted_file}.file(),
                     origin.line + std::ranges::count(before, '\n'));
}

// Where the first one's body starts. A declaration alone takes nothing from the bundle.
// Text that cannot be read is taken to have one, at no known place.
std::optional<std::string> find_tile_definition(std::string_view preprocessed) try {
  if (!search(preprocessed, tile_attribute)) return std::nullopt;
  const TokenizedSource source = tokenize(preprocessed);
  bool in_tile_kernel = false;
  for (size_t token = 3; source[token] != word::end; ++token) {
    if (source.spelling(token) == tile_attribute && source.spelling(token - 3) == "__attribute__")
      in_tile_kernel = true;
    else if (source[token] == ';')
      in_tile_kernel = false;
    else if (source[token] == '{' && in_tile_kernel)
      return place_of_token(source, token);
  }
  return std::nullopt;
} catch (const CannotPrune&) {
  return std::string();
}

Error tile_kernel_error(const VariantConfig& variant, const std::string& where) {
  return Error(
      {.code = Code::missing_kernel,
       .problem = fmt::format("`{}` has a tile kernel, which a bundle cannot hold", variant.source),
       .location = where.empty() ? variant.location : where,
       .notes = {"the runtime launches `__global__` kernels only"},
       .helps = {"move each `__tile_global__` kernel to a source that is compiled as an ordinary "
                 "object, with `cubinet_target` or `cubinet-launch`"}},
      Exit::finding);
}

}  // namespace

void refuse_tile_kernels(const VariantPlan& variant, const CompileResult& compiled,
                         const BuildSettings& settings, Pipeline& pipeline) {
  const Mentions mentions = find_mentions(variant, compiled, settings);
  if (!mentions.any || pipeline.store().get(mentions.inputs)) return;

  std::set<Target> architectures;
  for (const Target& target : variant.targets) architectures.insert(target.as(ImageKind::ptx));
  for (const Target& architecture : architectures) {
    const Budget::Lease lease(pipeline.budget());
    if (const auto where = find_tile_definition(preprocess(variant, architecture, settings)))
      throw tile_kernel_error(variant.config, *where);
  }
  // Not if a file was edited meanwhile.
  if (find_mentions(variant, compiled, settings).inputs == mentions.inputs)
    pipeline.store().put(mentions.inputs, "none");
}

}  // namespace cubinet
