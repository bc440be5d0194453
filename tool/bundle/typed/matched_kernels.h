// Pairs each kernel in a module's images with its source, as that image's target saw it.
#pragma once

#include <map>

#include "bundle/typed/facts.h"
#include "core/manifest.h"
#include "util/files.h"

namespace cubinet::bundle {

// One parse, and the targets that would all give it.
struct SharedView {
  std::vector<std::string> architectures;
  facts::View view;
};

struct MatchedKernel {
  const Variant* variant = nullptr;
  const Image* image = nullptr;
  const Kernel* compiled = nullptr;
  const facts::View* view = nullptr;
  const facts::Kernel* source = nullptr;  // null if Clang did not see what nvcc did

  // "`gemm.cu` for sm_80"
  std::string place() const;
};

struct ScannedModule {
  const Module* module = nullptr;
  bool was_parsed = false;                                    // every variant, for every target
  std::map<std::string, std::vector<MatchedKernel>> kernels;  // by symbol

  void add(const Variant& variant, const std::vector<SharedView>& views);
};

// One line for each thing that decides how a value's bytes are read. `name` is the value's.
std::vector<std::string> describe_layout(const std::string& name, const facts::Type& type,
                                         const facts::View& view);
// The same for all of a kernel's parameters.
std::vector<std::string> describe_layout(const MatchedKernel& match);

// `file:line` as a compiler that ran in `directory` spelled it, made to hold anywhere.
std::string absolute_location(const fs::path& directory, const std::string& location);

}  // namespace cubinet::bundle
