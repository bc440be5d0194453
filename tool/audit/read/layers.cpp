#include "audit/read/layers.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "util/sha256.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// Whether a layer with these names replaces or deletes the file or a folder above it.
bool covers(const std::unordered_set<std::string>& names, const std::string& path) {
  for (size_t start = 0;;) {
    const size_t end = path.find('/', start);
    const std::string folder = path.substr(0, start);
    const std::string part = path.substr(start, end - start);
    if (names.contains(folder + part) || names.contains(folder + ".wh." + part) ||
        names.contains(folder + ".wh..wh..opq"))
      return true;
    if (end == std::string::npos) return false;
    start = end + 1;
  }
}

template <typename Item, typename Predicate>
void keep_if(std::vector<Item>& items, size_t first, Predicate stays) {
  auto kept = items.begin() + static_cast<ptrdiff_t>(first);
  for (auto item = kept; item != items.end(); ++item)
    if (stays(*item)) std::iter_swap(kept++, item);
  items.erase(kept, items.end());
}

}  // namespace

bool may_be_part_of_image(std::string_view name) {
  const std::string_view last = last_part_of(name);
  const size_t digits = std::min(last.size(), last.find_first_not_of("0123456789abcdef"));
  return contains(name, "blobs/sha256/") || digits == Sha256::hex_size ||
         is_one_of(last, {"manifest.json", "config.json", "layer.tar"});
}

void ContainerImage::add(const std::string& member, MemberSummary summary) {
  const bool may_describe_image = member.starts_with("blobs/") || !contains(member, "/");
  if (!summary.names.empty() || summary.lacks_end_mark ||
      (may_describe_image && !summary.json.empty()))
    members_[member] = std::move(summary);
}

// Docker gives a member's name, and OCI its digest.
std::string ContainerImage::member_named_by(const Json& reference) const {
  if (reference.is_string()) return reference;
  if (!reference.contains("digest") || !reference["digest"].is_string()) return {};
  const std::string digest = reference["digest"];
  const std::string bare = digest.substr(digest.find(':') + 1);
  return members_.contains(bare) ? bare : "blobs/" + replace_all(digest, ":", "/");
}

void ContainerImage::add_stack(const Json& manifest, const char* layers_key,
                               const char* config_key) {
  if (!manifest.contains(layers_key)) return;
  Stack stack;
  for (const Json& layer : manifest[layers_key]) stack.layers.push_back(member_named_by(layer));
  if (manifest.contains(config_key)) stack.config = member_named_by(manifest[config_key]);
  // Docker describes each image in both ways.
  const auto is_same = [&](const Stack& other) {
    return other.layers == stack.layers && other.config == stack.config;
  };
  const auto is_here = [&](const std::string& layer) { return members_.contains(layer); };
  if (std::ranges::any_of(stack.layers, is_here) && std::ranges::none_of(stacks_, is_same))
    stacks_.push_back(std::move(stack));
}

void ContainerImage::read_manifests() {
  for (const auto& [member, summary] : members_) {
    const Json json = parse_shallow_json(summary.json);
    if (!json.is_array())
      add_stack(json, "layers", "config");
    else
      for (const Json& image : json) add_stack(image, "Layers", "Config");
  }
}

// The digest is in the layer's name, or among the configuration's `diff_ids`.
bool ContainerImage::is_whole(const std::string& layer) const {
  const auto member = members_.find(layer);
  if (member == members_.end() || member->second.sha256.empty()) return false;
  const std::string& digest = member->second.sha256;
  return std::ranges::any_of(stacks_, [&](const Stack& stack) {
    const auto config = members_.find(stack.config);
    return std::ranges::count(stack.layers, layer) != 0 &&
           (contains(layer, digest) ||
            (config != members_.end() && contains(config->second.json, digest)));
  });
}

bool ContainerImage::hides(const Stack& stack, const std::string& layer,
                           const std::string& name) const {
  const auto at = std::ranges::find(stack.layers.rbegin(), stack.layers.rend(), layer);
  const auto is_covered = [&](const std::string& path) {
    return std::any_of(stack.layers.rbegin(), at, [&](const std::string& above) {
      const auto found = members_.find(above);
      return found != members_.end() && covers(found->second.names, path);
    });
  };
  const auto [first, last] = members_.at(layer).hard_links.equal_range(name);
  return is_covered(name) &&
         std::all_of(first, last, [&](const auto& link) { return is_covered(link.second); });
}

std::string ContainerImage::root_of(const Stack& stack) const {
  return fmt::format("{}#{}", join(trail_, "!"), &stack - stacks_.data());
}

// A file that several images share counts as the first one's.
bool ContainerImage::place(const std::vector<std::string>& trail, Location& location) const {
  if (trail.size() < level() + 2) return true;
  const std::string layer = trail[level()].substr(prefix_.size());
  bool is_in_layer = false;
  for (const Stack& stack : stacks_) {
    if (!members_.contains(layer) || std::ranges::count(stack.layers, layer) == 0) continue;
    is_in_layer = true;
    if (hides(stack, layer, trail[level() + 1])) continue;
    if (location.image.empty()) location.image = root_of(stack);
    if (trail.size() == level() + 2) location.root = root_of(stack);
    return true;
  }
  return !is_in_layer;
}

void ContainerImage::apply_layers(Found& found) {
  if (first_file_ == found.files.size()) return;
  read_manifests();
  if (stacks_.empty()) return;
  keep_if(found.files, first_file_, [&](FoundFile& file) {
    const bool only_lacks_end_mark = file.trail.size() == level() + 1 && !file.flaws.empty() &&
                                     file.flaws[0].clause == no_end_mark;
    if (only_lacks_end_mark) return !is_whole(file.trail.back().substr(prefix_.size()));
    return place(file.trail, file.location);
  });
  keep_if(found.setup, first_setup_file_,
          [&](SetupFile& file) { return place(file.trail, file.location); });
  for (const Stack& stack : stacks_)
    if (const auto config = members_.find(stack.config); config != members_.end())
      found.setup.push_back({trail_,
                             {.root = root_of(stack), .image = root_of(stack)},
                             SetupFile::Kind::image_config,
                             config->second.json});
}

}  // namespace cubinet::audit
