#include "audit/read/layers.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "util/json.h"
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

std::vector<std::string> layers_in(const Json& manifest, const char* key) {
  std::vector<std::string> layers;
  if (!manifest.is_object() || !manifest.contains(key)) return layers;
  for (const Json& layer : manifest[key]) {
    if (layer.is_string())
      layers.push_back(layer.get<std::string>());
    else if (layer.is_object() && layer.contains("digest") && layer["digest"].is_string())
      layers.push_back("blobs/" + replace_all(layer["digest"].get<std::string>(), ":", "/"));
  }
  return layers;
}

}  // namespace

void ContainerImage::add(const std::string& member, MemberSummary summary) {
  const bool may_be_manifest = member == "manifest.json" || member.starts_with("blobs/");
  if (!summary.names.empty() || (may_be_manifest && !summary.json.empty()))
    members_[member] = std::move(summary);
}

bool ContainerImage::read_manifests() {
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return depth < 8;
  };
  for (const auto& [member, summary] : members_) {
    const Json json = Json::parse(summary.json, shallow, false);
    if (!json.is_array())
      stacks_.push_back(layers_in(json, "layers"));
    else
      for (const Json& image : json) stacks_.push_back(layers_in(image, "Layers"));
  }
  std::erase_if(stacks_, [](const auto& stack) { return stack.empty(); });
  return !stacks_.empty();
}

bool ContainerImage::is_layer(const std::string& member) const {
  return members_.contains(member) && std::ranges::any_of(stacks_, [&](const auto& stack) {
           return std::ranges::count(stack, member) != 0;
         });
}

bool ContainerImage::is_covered(const std::vector<std::string>& stack, const std::string& layer,
                                const std::string& name) const {
  const auto at = std::ranges::find(stack.rbegin(), stack.rend(), layer);
  return at == stack.rend() || std::any_of(stack.rbegin(), at, [&](const std::string& above) {
           const auto found = members_.find(above);
           return found != members_.end() && covers(found->second.names, name);
         });
}

bool ContainerImage::hides(const std::string& layer, const std::string& name) const {
  std::vector<std::string> names{name};
  const auto [first, last] = members_.at(layer).hard_links.equal_range(name);
  for (auto link = first; link != last; ++link) names.push_back(link->second);
  for (const auto& stack : stacks_)
    for (const std::string& each : names)
      if (!is_covered(stack, layer, each)) return false;
  return true;
}

}  // namespace cubinet::audit
