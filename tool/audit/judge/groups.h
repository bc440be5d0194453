// Takes an environment's files together by package, which is how people know them.
#pragma once

#include <string>
#include <vector>

#include "audit/judge/verdict.h"

namespace cubinet::audit {

struct FileGroup {
  std::string name;
  const Package* package = nullptr;
  std::vector<const FoundFile*> files;
};

// A file in no package is a group by itself. One's own code comes first, and NVIDIA's libraries
// last.
std::vector<FileGroup> group_by_package(const Inventory& inventory);

struct GroupVerdict {
  Verdict verdict = Verdict::native;  // the worst of the files that count
  Version least_cuda;
  bool has_kernels = false;         // in those files
  bool has_gaps = false;            // that are guarded or excused
  std::optional<Verdict> left_out;  // the worst of the files that do not count, if there are any
};

GroupVerdict judge_group(const FileGroup& group, const Inventory& inventory,
                         const DeviceVerdict& judged);

}  // namespace cubinet::audit
