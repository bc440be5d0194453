// A bundle, as the tool, the auditor and the loader read it.
#include "core/bundle.h"

#include <cubinet/cubinet.h>

#include <memory>

#include "decoder/decode.h"
#include "formats/bundle/manifest_json.h"
#include "fuzz/auditing.h"
#include "fuzz/entry_points.h"
#include "fuzz/sealing.h"

namespace cubinet::fuzz {
namespace {

void require_clean(cubinet_status status) {
  require(status != CUBINET_ERROR_INTERNAL && status != CUBINET_ERROR_OUT_OF_MEMORY,
          "the loader knows why it fails");
}

// None of this touches a driver.
bool predict_with_loader(std::string_view bytes) {
  cubinet_set_decoder(decode_zstd);
  cubinet_bundle* opened = nullptr;
  require_clean(cubinet_bundle_open_memory(bytes.data(), bytes.size(), &opened));
  const std::unique_ptr<cubinet_bundle, decltype(&cubinet_bundle_close)> bundle(
      opened, cubinet_bundle_close);
  if (!bundle) return false;

  const cubinet_gpu hopper{.struct_size = sizeof(cubinet_gpu), .sm = 90, .driver = "535"};
  for (size_t i = 0; cubinet_kernel* kernel = cubinet_bundle_kernel(opened, i); ++i) {
    const char* why = nullptr;
    for (const cubinet_gpu* gpu : {&hopper, cubinet_bundle_pool(opened, 0)})
      require_clean(cubinet_kernel_predict(kernel, gpu, nullptr, nullptr, &why));
    require_clean(
        cubinet_bundle_find_kernel(opened, nullptr, cubinet_kernel_name(kernel), &kernel));
  }
  return true;
}

}  // namespace

bool bundle(std::string_view input) {
  unless<BundleError>([&] { return BundleView(input, Shards::accept); });

  const Exact sealed(seal_bundle(input));
  const auto view = unless<BundleError>([&] { return BundleView(sealed.view()); });
  require(predict_with_loader(sealed.view()) == view.has_value(),
          "the loader opens what the tool opens");
  if (!view) return false;
  // The first writing may replace bytes that are not UTF-8.
  const Manifest written = parse_manifest(formats::manifest_json(view->manifest()));
  require(parse_manifest(formats::manifest_json(written)) == written,
          "a manifest reads back as written");
  return audit(sealed.view(), audit::Format::bundle);
}

}  // namespace cubinet::fuzz
