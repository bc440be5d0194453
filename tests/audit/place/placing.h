// The job and the nodes that the placement tests share with the cluster tests.
#pragma once

#include <map>

#include "core/json_reader.h"
#include "harness/workspace.h"

namespace cubinet::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// From CUDA 12.9: cubins for sm_80 and sm_90, which need driver 525, and compute_75 PTX,
// which needs 575.
std::string job();

struct GpuNode {
  enum class Discovery { current, before_0_15, without_old_labels };

  std::string name;
  int sm = 0;  // zero for a GPU without labels
  int branch = 0;
  int memory_mib = 0;
  int replicas = 1;
  Discovery discovery = Discovery::current;

  std::map<std::string, std::string> labels() const;
};

// As kubectl prints and reads it. Each node has room for one GPU job.
std::string node_list(const std::vector<GpuNode>& nodes);

class Placing : public Workspace {
 protected:
  Outcome place(Arguments options) const;
  JsonValue place_json(Arguments options) const;
};

}  // namespace cubinet::test
