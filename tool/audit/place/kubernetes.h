// A placement as a Kubernetes node affinity, on the labels of GPU feature discovery.
//
// It names properties and not nodes, so it stays true as nodes come and go. The same
// properties decide whether a pool is eligible, so it admits no pool that is not.
#pragma once

#include <string>
#include <vector>

#include "audit/place/placement.h"
#include "util/json.h"

namespace cubinet::audit {

struct LabelTest {
  std::string key;
  std::string op;  // `In`, `NotIn`, `Gt`, `Lt` or `DoesNotExist`
  std::vector<std::string> values;

  bool operator==(const LabelTest&) const = default;
};

// Matches the nodes that pass all its tests.
struct NodeTerm {
  std::vector<LabelTest> tests;
  std::vector<std::string> pools;
  size_t weight = 0;  // of a preference
};

struct NodeAffinity {
  std::vector<NodeTerm> required;   // a node must match one
  std::vector<NodeTerm> preferred;  // a node matches at most one, as the scheduler adds weights
};

Constraint<NodeAffinity> node_affinity(const Placement& placement);

// The `affinity` of a pod's spec.
Json to_json(const NodeAffinity& affinity);
std::string to_yaml(const NodeAffinity& affinity);

}  // namespace cubinet::audit
