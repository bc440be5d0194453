// Recognises the folders that pip, build and uv make anew for each build of a Python package.
//
//   /tmp/pip-build-env-k3x_9q2a/overlay/lib/python3.12/site-packages/torch/include
//   └──────────┬──────────────┘
//        /pip-build-env
//
// Their names are random and they are deleted afterwards, so code loses nothing if it calls each
// by a fixed name.
#pragma once

#include "toolkit/command.h"

namespace cubinet::toolkit {

struct TemporaryFolder {
  std::string path;
  std::string fixed_name;  // absolute, and different for each folder of a command
};

// Those that the command uses; none unless it is part of such a build.
std::vector<TemporaryFolder> isolated_build_folders(const NvccCall& call,
                                                    const NvccCommand& command);

}  // namespace cubinet::toolkit
