#include "audit/read/layers.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "audit/codes.h"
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

}  // namespace

bool may_be_part_of_image(std::string_view name) {
  const std::string_view last = last_part_of(name);
  const size_t digits = std::min(last.size(), last.find_first_not_of("0123456789abcdef"));
  return contains(name, "blobs/sha256/") || digits == Sha256::hex_size ||
         is_one_of(last, {"manifest.json", "config.json", "layer.tar"});
}

void ContainerImage::add(const std::string& member, MemberSummary summary) {
  if (std::ranges::count(member, '/') <= 2) present_.insert(member);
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

std::vector<Location> ContainerImage::locations_of(const std::vector<std::string>& trail,
                                                   const Location& found) const {
  if (trail.size() < level() + 2) return {found};
  const std::string layer = trail[level()].substr(prefix_.size());
  bool is_in_layer = false;
  std::vector<Location> locations;
  for (const Stack& stack : stacks_) {
    if (!members_.contains(layer) || std::ranges::count(stack.layers, layer) == 0) continue;
    is_in_layer = true;
    if (hides(stack, layer, trail[level() + 1])) continue;
    Location& location = locations.emplace_back(found);
    if (location.image.empty()) location.image = root_of(stack);
    if (trail.size() == level() + 2) location.root = root_of(stack);
  }
  return is_in_layer ? locations : std::vector{found};
}

template <typename File>
void ContainerImage::place(std::vector<File>& files, size_t first, bool copies_shared_files) const {
  std::vector<File> unplaced(std::move_iterator(files.begin() + static_cast<ptrdiff_t>(first)),
                             std::move_iterator(files.end()));
  files.resize(first);
  for (File& file : unplaced) {
    std::vector<Location> locations = locations_of(file.trail, file.location);
    if (locations.empty()) continue;
    if (!copies_shared_files) locations.resize(1);
    for (const Location& location : std::span(locations).first(locations.size() - 1))
      files.emplace_back(file).location = location;
    files.emplace_back(std::move(file)).location = locations.back();
  }
}

// Without its configuration, it is another platform's image, which was not saved.
void ContainerImage::notice_missing_layers(const Stack& stack, Found& found) const {
  const std::string of_nothing = Sha256().hex();
  for (const std::string& layer : stack.layers)
    if (present_.contains(stack.config) && !present_.contains(layer) &&
        !contains(layer, of_nothing))
      found.files.push_back(
          {.trail = trail_,
           .flaws = {{code::damaged_input, "its layer `" + layer + "` is missing or empty"}}});
}

void ContainerImage::apply_layers(Found& found, bool copies_shared_files) {
  if (first_file_ == found.files.size()) return;
  read_manifests();
  if (stacks_.empty()) return;
  const auto is_whole_layer = [&](const FoundFile& file) {
    return file.trail.size() == level() + 1 && !file.flaws.empty() &&
           file.flaws[0].clause == no_end_mark &&
           is_whole(file.trail.back().substr(prefix_.size()));
  };
  found.files.erase(std::remove_if(found.files.begin() + static_cast<ptrdiff_t>(first_file_),
                                   found.files.end(), is_whole_layer),
                    found.files.end());
  place(found.files, first_file_, copies_shared_files);
  place(found.setup, first_setup_file_, copies_shared_files);
  for (const Stack& stack : stacks_) notice_missing_layers(stack, found);
  for (const Stack& stack : stacks_)
    if (const auto config = members_.find(stack.config); config != members_.end())
      found.setup.push_back({trail_,
                             {.root = root_of(stack), .image = root_of(stack)},
                             SetupFile::Kind::image_config,
                             config->second.json});
}

}  // namespace cubinet::audit
