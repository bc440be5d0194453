// What a bundle says about itself. docs/bundle-format.md specifies the JSON.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/compat.h"

namespace cubinet {

// All zero when not declared.
using Extent = std::array<uint32_t, 3>;
constexpr uint64_t volume(const Extent& e) { return uint64_t{e[0]} * e[1] * e[2]; }

// How a variant asks for a kernel to be launched.
struct LaunchNeeds {
  Extent block{};
  Extent cluster{};
  Extent tile{};               // the work that one block does, for sizing the grid
  uint32_t shared_memory = 0;  // dynamic bytes

  bool operator==(const LaunchNeeds&) const = default;
};

struct Parameter {
  uint32_t offset = 0;
  uint32_t size = 0;
  std::string type;  // as C++ spells it, without typedefs: `const float*`; or empty

  bool operator==(const Parameter&) const = default;
};

// For PTX, the resources are those of a cubin assembled for the PTX's own target.
struct Kernel {
  std::string symbol;
  std::string name;  // as C++ spells it, without parameters: `ops::scale<float>`
  std::vector<Parameter> parameters;
  uint32_t registers = 0;
  uint32_t shared_memory = 0;  // static bytes that the source declares
  uint32_t stack = 0;
  uint32_t max_threads = 0;  // from __launch_bounds__, or zero
  Extent required_block{};
  Extent required_cluster{};
  LaunchNeeds launch;
  // PTX's `.blocksareclusters`, which __block_size__ gives from CUDA 13.0 on.
  bool grid_counts_clusters = false;

  bool requires_block_and_cluster() const {
    return volume(required_block) != 0 && volume(required_cluster) != 0;
  }
  bool operator==(const Kernel&) const = default;
};

struct Variable {
  std::string symbol;
  std::string name;
  uint64_t size = 0;

  bool operator==(const Variable&) const = default;
};

// Standard storage holds each fatbin as it is. Compact storage holds a zstd frame of it.
enum class Storage { standard, compact };

constexpr std::string_view to_string(Storage storage) {
  return storage == Storage::compact ? "compact" : "standard";
}

constexpr std::optional<Storage> parse_storage(std::string_view text) {
  for (const Storage storage : {Storage::standard, Storage::compact})
    if (text == to_string(storage)) return storage;
  return std::nullopt;
}

// The fatbin that an image's frame expands to.
struct Expansion {
  uint64_t size = 0;
  uint64_t checksum = 0;
  std::optional<uint32_t> base;  // the image whose fatbin the frame refers to, as in images_of()

  bool operator==(const Expansion&) const = default;
};

// One fatbin that holds one cubin or one PTX text.
struct Image {
  ImageTraits traits;
  uint64_t offset = 0;  // of the stored bytes, in the payload
  uint64_t size = 0;
  uint64_t checksum = 0;
  std::vector<Kernel> kernels;
  std::vector<Variable> variables;
  std::optional<Expansion> expansion;  // exactly in compact storage

  uint64_t fatbin_size() const { return expansion ? expansion->size : size; }
  uint64_t fatbin_checksum() const { return expansion ? expansion->checksum : checksum; }
  const Kernel* find_kernel(std::string_view symbol) const;
  bool operator==(const Image&) const = default;
};

struct Variant {
  std::string source;
  std::optional<Target> requirement;
  std::string toolkit;  // in full: `13.0.88`
  std::vector<std::string> flags;
  std::vector<Image> images;
  std::string source_digest;  // of the source and its own headers; or empty

  bool operator==(const Variant&) const = default;
};

struct Module {
  std::string name;
  bool optional = false;  // GPUs that meet no variant's requirement are left out on purpose
  std::vector<Variant> variants;

  bool operator==(const Module&) const = default;
};

// A pool of the fleet that the bundle was planned for.
struct PlannedPool {
  std::string name;
  int sm = 0;
  std::string driver;  // as the fleet gave it, or empty

  Device device() const { return {sm, parse_driver(driver).value_or(Driver{})}; }
  bool operator==(const PlannedPool&) const = default;
};

// One part of a build that `cubinet build --shard` split.
struct Shard {
  uint32_t index = 0;  // from 1
  uint32_t count = 0;
  std::string record;  // what `cubinet merge` checks; opaque to the runtime

  bool operator==(const Shard&) const = default;
};

struct Manifest {
  std::string name;
  std::vector<PlannedPool> pools;
  std::vector<Module> modules;
  Storage storage = Storage::standard;
  std::optional<Shard> shard;

  bool operator==(const Manifest&) const = default;
};

// Every image, in the manifest's order.
std::vector<const Image*> images_of(const Manifest& manifest);
std::vector<Image*> images_of(Manifest& manifest);
std::vector<const Image*> images_of(const Module& module);

bool has_kernels(const Module& module);

// Ignores keys that it does not know. Throws std::invalid_argument.
Manifest parse_manifest(std::string_view json);

}  // namespace cubinet
