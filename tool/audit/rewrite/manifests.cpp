#include "audit/rewrite/manifests.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "bundle/ship/needed_images.h"
#include "core/declaration.h"
#include "core/expansion.h"
#include "core/verdict.h"
#include "decoder/decode.h"
#include "formats/bundle/manifest_json.h"
#include "formats/bundle/writer.h"
#include "util/append.h"
#include "util/json.h"

namespace cubinet::audit {
namespace {

// Without what a reader takes to be empty or can work out.
std::string short_json(const Manifest& manifest) {
  Json json = parse_json(formats::manifest_json(manifest));
  for (Json& module : json["modules"]) {
    for (Json& image : module["variants"][0]["images"]) {
      for (const char* key :
           {"least_cuda", "least_driver", "offset", "size", "kernels", "variables"})
        image.erase(key);
      image["checksum"] = "0";
    }
  }
  return json.dump(-1, ' ', /*ensure_ascii=*/true);
}

}  // namespace

std::string redeclare(formats::Bytes descriptor, const std::vector<ImageTraits>& images,
                      const fleet::Fleet& fleet) {
  const std::string_view old = descriptor.from(declaration_format::manifest_at).view();
  Manifest manifest = read_declaration(descriptor.view())->manifest;
  const auto compiled = std::ranges::find_if(
      manifest.modules, [](const Module& module) { return !module.variants[0].images.empty(); });
  if (compiled == manifest.modules.end() || images.empty()) return std::string(old);

  std::vector<Image>& listed = compiled->variants[0].images;
  const Version toolkit = listed[0].traits.toolkit;
  listed = transformed(images, [&](ImageTraits traits) {
    if (!traits.toolkit.known()) traits.toolkit = toolkit;
    return Image{traits};
  });
  manifest.pools = transformed(fleet.pools, &fleet::Pool::for_manifest);

  // A list that is too short makes the start-up check answer `unknown`, and so misleads nobody.
  std::string json = formats::manifest_json(manifest);
  if (json.size() > old.size()) json = short_json(manifest);
  for (manifest.pools.clear(); json.size() > old.size(); listed.pop_back()) {
    if (listed.empty()) throw formats::UnknownFormat("its note has no room for the new images");
    json = short_json(manifest);
  }
  json.resize(old.size(), ' ');
  return json;
}

std::optional<std::string> FittedBundle::head_of_size(size_t size) {
  std::string head = formats::make_head(manifest, payload.size(), size);
  if (head.size() == size) return head;
  if (manifest.pools.empty()) return std::nullopt;
  manifest.pools.clear();
  return head_of_size(size);
}

bool fails_some_pool(const BundleView& bundle, const fleet::Fleet& fleet) {
  for (const fleet::Pool& pool : fleet.pools)
    for (const Module& module : bundle.manifest().modules)
      if (verdict_of(module, pool.device()) == Verdict::fails) return true;
  return false;
}

std::optional<FittedBundle> fit_bundle(const BundleView& bundle, const Fitting& fitting) {
  const Manifest pruned = bundle::pruned_for(bundle.manifest(), fitting.fleet, fitting.keep_ptx);
  const std::vector<const Image*> images = images_of(pruned);
  if (images.empty() || images.size() == bundle.images().size()) return std::nullopt;

  const TemporaryDirectory scratch;
  formats::write_bundle(scratch / "bundle", pruned, [&](size_t i) {
    if (!images[i]->expansion) return std::string(bundle.stored(*images[i]));
    return std::string(expand_image(bundle, *images[i], decode_zstd).bytes);
  });
  const MappedFile file(scratch / "bundle");
  const BundleView written(file.bytes());
  if (written.payload().size() >= bundle.payload().size()) return std::nullopt;
  return FittedBundle{written.manifest(),
                      std::string(written.payload()),
                      {.dropped = bundle.images().size() - images.size()}};
}

}  // namespace cubinet::audit
