// Finds, among the files of a bundle in some folders, the one that serves a GPU best.
// Only their heads are read.
#pragma once

#include <memory>

#include "loader/storage.h"

namespace cubinet::loader {

// A null `search_path` takes CUBINET_PATH. Throws Failure, naming each file that it tried.
std::unique_ptr<Storage> search_bundle(const char* name, const char* search_path, int device);

}  // namespace cubinet::loader
