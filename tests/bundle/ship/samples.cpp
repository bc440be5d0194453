#include "bundle/ship/samples.h"

#include <cstring>
#include <random>

#include "formats/bundle/writer.h"

namespace cubinet::test {

Image image_for(const std::string& target, const Arguments& kernels, Version toolkit) {
  Image image{.traits = {*parse_target(target), toolkit}};
  if (image.traits.target.kind == ImageKind::ptx) image.traits.ptx = *ptx_of_cuda(toolkit);
  for (const std::string& name : kernels) image.kernels.push_back({name, name});
  return image;
}

void write_noise_bundle(const fs::path& path, const Manifest& manifest, size_t image_size) {
  const std::vector<const Image*> images = images_of(manifest);
  formats::write_bundle(path, manifest, [&](size_t index) {
    std::mt19937_64 random(index * 1000 + images[index]->traits.target.sm);
    std::string bytes(image_size, 'x');
    for (size_t at = 0; at + sizeof(uint64_t) <= image_size / 2; at += sizeof(uint64_t)) {
      const uint64_t word = random();
      std::memcpy(&bytes[at], &word, sizeof word);
    }
    return bytes;
  });
}

void write_large_bundle(const fs::path& path, const std::string& target, size_t megabytes) {
  Manifest manifest{.name = "large"};
  for (size_t i = 0; i < megabytes; ++i) {
    const std::string name = "m" + std::to_string(i);
    manifest.modules.push_back(
        {.name = name,
         .variants = {{.source = name + ".cu", .images = {image_for(target, {name})}}}});
  }
  write_noise_bundle(path, manifest, 1'000'000);
}

}  // namespace cubinet::test
