// Reads inputs into an inventory. This is the way in for every command that looks at
// other people's binaries.
//
// An input is a file of any kind, an archive of them to any ordinary depth, or a folder.
// What cannot be read becomes a flaw of its file, and the rest is still read.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "audit/read/inventory.h"
#include "core/compat.h"

namespace cubinet::audit {

struct LocatedFile;

// How much is expanded, which is where the time goes.
enum class Detail {
  outline,    // one image of each sort in a file, to learn its toolkit
  verdicts,   // what judging for `devices` needs
  resources,  // everything, with each kernel's registers and memory
};

// As an input's name.
inline constexpr std::string_view standard_input = "-";
inline std::string name_of_input(const std::string& input) {
  return input == standard_input ? "(standard input)" : input;
}

// Archives within archives, with each layer of compression counted too.
inline constexpr int deepest_nesting = 16;
// An input file may expand to this much, plus so many times its own size.
inline constexpr uint64_t expansion_allowance = 16'000'000'000;
inline constexpr uint64_t expansion_factor = 50;

struct ReadOptions {
  Detail detail = Detail::outline;
  std::vector<Device> devices;
  std::vector<std::string> excluded;  // globs, for a file's path or its last part
  std::vector<std::string> only;      // the same; archives are opened whatever their names
  std::optional<uint64_t> expansion_limit;
  bool offers_max_expanded = false;  // the command has that option, so advice may name it
  // Sees each file's bytes while it is open. Calls come one at a time, in a fixed order.
  std::function<void(const LocatedFile&)> on_file;
};

// Uses all cores, and shows progress on a terminal. Throws Error if an input is missing, or
// if a glob of `only` finds nothing.
Inventory read_inventory(const std::vector<std::string>& inputs, const ReadOptions& options);

}  // namespace cubinet::audit
