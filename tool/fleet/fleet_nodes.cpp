// Reads `kubectl get nodes -o json`. Nodes that are alike become one pool, and every
// other node is named in a diagnostic.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <tuple>

#include "fleet/codes.h"
#include "fleet/node_labels.h"
#include "fleet/pool_fields.h"
#include "fleet/products.h"
#include "fleet/readers.h"
#include "util/codes.h"
#include "util/json.h"
#include "util/mistakes.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

constexpr size_t nodes_named = 8;
constexpr char gke_product[] = "cloud.google.com/gke-accelerator";
constexpr char discovery_help[] = "run NVIDIA's GPU feature discovery on every GPU node";

// What the GPU operator, node feature discovery and the clouds put on a GPU node.
constexpr const char* signs_of_a_gpu[] = {label::compute_major,
                                          label::product,
                                          label::branch,
                                          label::old_branch,
                                          gke_product,
                                          "nvidia.com/gpu.present",
                                          "feature.node.kubernetes.io/pci-10de.present",
                                          "feature.node.kubernetes.io/pci-0300_10de.present",
                                          "feature.node.kubernetes.io/pci-0302_10de.present",
                                          "k8s.amazonaws.com/accelerator",
                                          "kubernetes.azure.com/accelerator"};

[[noreturn]] void throw_not_nodes(const std::string& file_name, std::string evidence) {
  throw Error({.code = code::bad_fleet,
               .problem = fmt::format("`{}` is not a list of Kubernetes nodes in JSON", file_name),
               .notes = {std::move(evidence)},
               .helps = {"make the file with `kubectl get nodes -o json`"}});
}

// A missing member is null, as are its own members.
const Json& member(const Json& object, const char* key, std::string_view type = "object") {
  static const Json null;
  if (object.is_null() || (object.is_object() && !object.contains(key))) return null;
  if (const Json& value = object.at(key); value.is_null() || value.type_name() == type)
    return value;
  throw std::invalid_argument(fmt::format("`{}` is not a JSON {}", key, type));
}

std::string text_of(const Json& object, const char* key) {
  const Json& value = member(object, key, "string");
  return value.is_null() ? "" : value.get<std::string>();
}

class Node {
 public:
  Node(const Json& json, const std::string& file_name)
      : name(text_of(member(json, "metadata"), "name")),
        location(fmt::format("{}, node {}", file_name, name)),
        labels_(member(member(json, "metadata"), "labels")),
        capacity_(member(member(json, "status"), "capacity")) {}

  // Discovery writes -1 and `unknown` for a GPU that is passed through to a virtual machine.
  std::string text(const char* key) const {
    const std::string value = text_of(labels_, key);
    return value == "-1" || value.starts_with("unknown") ? "" : value;
  }

  std::optional<uint32_t> number(const char* key) const {
    const std::string value = text(key);
    if (value.empty()) return std::nullopt;
    const auto parsed = whole_number(value);
    if (!parsed)
      throw Error({.code = code::bad_value,
                   .problem = fmt::format("the label `{}` must be a number, not `{}`", key, value),
                   .location = location,
                   .helps = {"let GPU feature discovery set it"}});
    return parsed;
  }

  // The branch's label decides, since that is the one that a node affinity tests.
  std::string driver() const {
    const std::string branch =
        text(text(label::branch).empty() ? label::old_branch : label::branch);
    if (text(label::driver).starts_with(branch + '.')) return text(label::driver);
    std::string version = branch;
    if (!branch.empty() && branch == text(label::old_branch))
      for (const char* part : {label::old_driver_minor, label::old_driver_revision})
        if (!text(part).empty()) version += '.' + text(part);
    return version;
  }

  bool seems_to_have_a_gpu() const {
    const auto is_set = [&](const char* key) {
      return labels_.contains(key) && text(key) != "false";
    };
    return !is_one_of(text_of(capacity_, "nvidia.com/gpu"), {"", "0"}) ||
           std::ranges::any_of(signs_of_a_gpu, is_set);
  }

  const std::string name;
  const std::string location;

 private:
  const Json& labels_;
  const Json& capacity_;
};

// Empty if no label says which GPU it is.
std::optional<Pool> pool_of(const Node& node) {
  Pool pool{.name = node.text(label::product), .location = node.location, .nodes = {node.name}};
  if (pool.name.empty()) pool.name = node.text(gke_product);
  for (const char* key : label::karpenter_gpus) {
    if (node.text(key).empty()) continue;
    pool.karpenter_labels[key] = {node.text(key)};
    if (pool.name.empty()) pool.name = node.text(key);
  }
  if (const std::string name = node.text(label::node_pool); !name.empty())
    pool.karpenter_labels[label::node_pool] = {name};
  const auto product = find_product(pool.name);
  const auto major = node.number(label::compute_major);
  const auto minor = node.number(label::compute_minor);
  if (major && minor)
    set_gpu(pool, fmt::format("{}.{}", *major, *minor), node.location);
  else if (product)
    pool.sm = product->sm;
  else
    return std::nullopt;
  if (product) pool.gpu = product->name;
  if (pool.name.empty()) pool.name = pool.gpu;

  if (const std::string driver = node.driver(); !driver.empty())
    set_driver(pool, driver, node.location);
  if (!node.text(label::cpu).empty()) set_cpu(pool, node.text(label::cpu), node.location);
  pool.lacks_labels = !major || !minor || !pool.driver.stated();
  if (const auto memory = node.number(label::memory); memory > 0U) pool.memory_mib = memory;
  pool.replicas = std::max(node.number(label::replicas).value_or(1), 1U);
  return pool;
}

// Pools are not merged to their least memory, as the CSV's are: a scheduler sees each node's own.
auto traits_of(const Pool& pool) {
  return std::tie(pool.name, pool.sm, pool.driver_text, pool.memory_mib, pool.replicas,
                  pool.lacks_labels, pool.stated_cpu);
}

class NodeReader {
 public:
  explicit NodeReader(std::string file_name) : file_name_(std::move(file_name)) {}

  void read(const Json& json) {
    // The API server's own list leaves out the kind of its items.
    if (const std::string kind = text_of(json, "kind"); !kind.empty() && kind != "Node")
      throw_not_nodes(file_name_, fmt::format("it holds a `{}`", kind));
    const Node node(json, file_name_);
    if (node.name.empty()) throw_not_nodes(file_name_, "an object has no `metadata.name`");
    mistakes_.attempt([&] {
      if (const std::optional<Pool> pool = pool_of(node))
        add(*pool);
      else
        (node.seems_to_have_a_gpu() ? unidentified_ : without_gpus_).push_back(node.name);
    });
  }

  Fleet finish() const {
    mistakes_.throw_if_any();
    Fleet fleet;
    for (Pool pool : pools_) {
      const auto has_other_driver = [&](const Pool& other) {
        return other.name == pool.name && other.driver_text != pool.driver_text;
      };
      if (pool.driver.stated() && std::ranges::any_of(pools_, has_other_driver))
        pool.name += '@' + pool.driver_text;
      add_pool(fleet, std::move(pool));
      if (fleet.pools.back().lacks_labels) fleet.diagnostics.push_back(doubt(fleet.pools.back()));
    }
    if (!unidentified_.empty())
      fleet.diagnostics.push_back(left_out(unidentified_, "with a GPU that no label identifies",
                                           {discovery_help}, Severity::warning));
    if (!without_gpus_.empty())
      fleet.diagnostics.push_back(
          left_out(without_gpus_, "with no sign of an NVIDIA GPU", {}, Severity::note));
    if (!fleet.pools.empty()) return fleet;

    Diagnostic empty{.code = code::bad_fleet,
                     .problem = fmt::format("`{}` has no node with a known GPU", file_name_),
                     .helps = {discovery_help}};
    for (const Diagnostic& reason : fleet.diagnostics) empty.notes.push_back(reason.problem);
    throw Error(empty);
  }

 private:
  void add(const Pool& pool) {
    const auto same = std::ranges::find(pools_, traits_of(pool), traits_of);
    if (same == pools_.end()) {
      pools_.push_back(pool);
      return;
    }
    same->nodes.push_back(pool.nodes[0]);
    for (const auto& [key, values] : pool.karpenter_labels)
      same->karpenter_labels[key].insert(values.begin(), values.end());
  }

  Diagnostic doubt(const Pool& pool) const {
    return as_warning(
        {.code = code::doubtful_fleet,
         .problem = describe(pool) + (pool.driver.stated()
                                          ? " has no compute capability label; its name is used"
                                          : " has no driver label; any driver is assumed to do"),
         .location = file_name_,
         .notes = {count_of(pool.nodes.size(), "node") + ": " +
                   list_in_words(pool.nodes, nodes_named)},
         .helps = {discovery_help}});
  }

  Diagnostic left_out(const std::vector<std::string>& nodes, std::string_view kind,
                      std::vector<std::string> helps, Severity severity) const {
    return {.code = code::node_left_out,
            .problem = fmt::format("left out {} {}: {}", count_of(nodes.size(), "node"), kind,
                                   list_in_words(nodes, nodes_named)),
            .location = file_name_,
            .helps = std::move(helps),
            .severity = severity};
  }

  std::string file_name_;
  std::vector<Pool> pools_;
  std::vector<std::string> unidentified_;
  std::vector<std::string> without_gpus_;
  Mistakes mistakes_;
};

}  // namespace

bool looks_like_nodes(std::string_view text) {
  text = trim(text);
  const std::vector<std::string_view> words = split(text.substr(0, text.find('\n')), " ");
  return text.starts_with('{') || text.starts_with("apiVersion:") ||
         contains(text, "\"apiVersion\":") ||
         (words.size() > 2 && words[0] == "NAME" && words[1] == "STATUS");
}

Fleet parse_fleet_nodes(std::string_view text, const std::string& file_name) try {
  text = trim(text);
  if (!text.starts_with('{') && !text.starts_with('['))
    throw_not_nodes(file_name, fmt::format("it starts with `{}`", lines(text)[0].substr(0, 60)));
  // An annotation saved in Windows-1252 is not JSON, but nothing that we read is in one.
  const Json valid_utf8 = Json::parse(to_text(text));
  const Json root = parse_json(valid_utf8.get<std::string>());
  const Json& items = root.is_array() ? root : member(root, "items", "array");
  NodeReader reader(file_name);
  if (items.is_null()) reader.read(root);
  for (const Json& item : items) reader.read(item);
  return reader.finish();
} catch (const std::invalid_argument& error) {
  throw_not_nodes(file_name, error.what());
} catch (const Json::exception& error) {
  throw_not_nodes(file_name, error.what());
}

}  // namespace cubinet::fleet
