#include "bundle/bundle_file.h"

#include <fmt/core.h>

namespace cubinet {
namespace {

BundleView verified_view(std::string_view bytes, const fs::path& path) {
  try {
    BundleView view(bytes);
    view.verify_images();
    return view;
  } catch (const BundleError& error) {
    throw Error(diagnose(error, path));
  }
}

}  // namespace

Diagnostic diagnose(const BundleError& error, const std::string& name) {
  const bool newer = error.kind() == BundleError::Kind::newer_format;
  return {.code = newer ? Code::newer_bundle : Code::bad_bundle,
          .problem = fmt::format("cannot use `{}` as a bundle: {}", name, error.what()),
          .helps = {std::string(error.remedy())}};
}

BundleFile::BundleFile(const fs::path& path)
    : path_(path), file_(path), view_(verified_view(file_.bytes(), path)) {}

}  // namespace cubinet
