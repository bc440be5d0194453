#include "formats/bundle/bases.h"

#include <algorithm>
#include <map>

#include "core/bundle.h"

namespace cubinet::formats {
namespace {

// What the loader may have to expand for one image. Any image may have one base.
constexpr uint64_t chain_budget = 4'000'000;

// Machine code changes most between these.
int era_of(const Target& target) { return (target.sm >= 70 ? 1 : 0) + (target.sm >= 90 ? 1 : 0); }

class Forest {
 public:
  Forest(const Manifest& manifest, const std::vector<uint32_t>& originals)
      : images_(images_of(manifest)), originals_(originals), nodes_(originals.size()) {}

  // The images of one variant. Chains grow from the middle target, which halves their length.
  void add(uint32_t first, uint32_t count) {
    uint64_t bytes = 0;
    for (uint32_t i = first; i < first + count; ++i) bytes += images_[i]->fatbin_size();
    const bool one_tree = bytes / 2 <= chain_budget;
    std::map<std::pair<ImageKind, int>, std::vector<uint32_t>> trees;
    for (uint32_t i = first; i < first + count; ++i)
      trees[{target_of(i).kind, one_tree ? 0 : era_of(target_of(i))}].push_back(i);

    for (auto& [key, members] : trees) {
      std::ranges::stable_sort(members, {}, [&](uint32_t i) { return target_of(i); });
      const size_t middle = members.size() / 2;
      attach(members[middle], std::nullopt);
      for (size_t i = middle; i > 0; --i) attach(members[i - 1], originals_[members[i]]);
      for (size_t i = middle + 1; i < members.size(); ++i)
        attach(members[i], originals_[members[i - 1]]);
    }
  }

  std::optional<uint32_t> base_of(uint32_t image) const { return nodes_[originals_[image]].base; }

 private:
  struct Node {
    bool attached = false;
    std::optional<uint32_t> base;
    size_t bases = 0;
    uint64_t bytes = 0;  // with its bases
  };

  const Target& target_of(uint32_t image) const { return images_[image]->traits.target; }

  // A base is attached before what depends on it, so there are no circles.
  void attach(uint32_t image, std::optional<uint32_t> base) {
    Node& node = nodes_[originals_[image]];
    if (node.attached) return;
    node = {.attached = true, .bytes = images_[image]->fatbin_size()};
    for (; base; base = nodes_[*base].base) {
      const Node& below = nodes_[*base];
      if (below.base &&
          (below.bases == bundle_format::most_bases || below.bytes + node.bytes > chain_budget))
        continue;
      node = {true, base, below.bases + 1, below.bytes + node.bytes};
      return;
    }
  }

  std::vector<const Image*> images_;
  const std::vector<uint32_t>& originals_;
  std::vector<Node> nodes_;
};

}  // namespace

std::vector<std::optional<uint32_t>> choose_bases(const Manifest& manifest,
                                                  const std::vector<uint32_t>& originals) {
  Forest forest(manifest, originals);
  uint32_t first = 0;
  for (const Module& module : manifest.modules) {
    for (const Variant& variant : module.variants) {
      forest.add(first, variant.images.size());
      first += variant.images.size();
    }
  }
  std::vector<std::optional<uint32_t>> bases(originals.size());
  for (uint32_t i = 0; i < bases.size(); ++i) bases[i] = forest.base_of(i);
  return bases;
}

}  // namespace cubinet::formats
