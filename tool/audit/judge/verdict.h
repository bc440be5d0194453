// Judges an inventory for one pool: module by module, then by file and in all.
//
// runtime/core says whether an image fits and which is preferred. This adds what only
// the kernels can show: stubs, and modules that have nothing to launch. The results
// point into the inventory, which must have been read for the same device.
#pragma once

#include <string>
#include <vector>

#include "audit/judge/host.h"
#include "audit/judge/policy.h"
#include "audit/judge/stubs.h"
#include "audit/read/inventory.h"
#include "core/verdict.h"

namespace cubinet::audit {

// The image that serves a module. A bundle's loader chooses for each kernel, so one of
// its modules can have several.
struct Choice {
  const FoundModule* module = nullptr;
  const FoundImage* image = nullptr;  // if none fits, the nearest; null if there is none
  Judgement judgement;
  Verdict verdict = Verdict::fails;  // native, jit, unknown or fails; stubs are apart
  std::vector<uint32_t> kernels;
  std::vector<Stub> stubs;
  bool guarded = false;  // it fails, and host code probably knows better than to launch it
  // It is PTX in a file that mostly has machine code, so an older driver would make it such a gap.
  bool is_fallback = false;
  std::string launch_obstacle;  // as a clause, if it is not the images that are at fault
};

inline bool is_usable(const Choice& choice) { return choice.verdict <= Verdict::jit; }
// Whether the GPU would do, with another driver.
bool is_drivers_fault(const Choice& choice);
// Why the choice is not simply usable, as clauses.
std::vector<std::string> explain(const Choice& choice, const Device& device);

struct FileVerdict {
  Verdict verdict = Verdict::native;
  std::vector<Choice> choices;  // none for a module without kernels or a declared gap
  // A per-pool file where another serves the device better, or part of an image's own driver.
  bool passed_over = false;
  View view = View::strict;
  Device device;  // which an image's forward-compatibility driver may have changed
  Version least_cuda;
  std::vector<HostObstacle> obstacles;
  std::string excuse;  // why a verdict that is not `native` counts against nothing, as a clause

  bool counts() const { return !passed_over && excuse.empty(); }
};

struct DeviceVerdict {
  Device device;
  Verdict verdict = Verdict::native;
  Version least_cuda;              // of a driver that runs every chosen image; unknown if none
  std::vector<FileVerdict> files;  // as in the inventory

  // Whether it is `native` only because no module counts: each is a gap or has no kernels.
  bool has_nothing_to_launch() const;
};

// An unstated driver is any that is new enough, but a dropped GPU has a last one.
Device with_newest_driver(Device device);

DeviceVerdict judge_inventory(const Inventory& inventory, const fleet::Pool& pool,
                              const CheckPolicy& policy);

// How a pool's modules fare.
struct ModuleCounts {
  size_t native = 0;
  size_t jit = 0;
  size_t unknown = 0;
  size_t missing = 0;
  size_t other_generation = 0;
  size_t stub_kernels = 0;
  size_t guarded_stub_kernels = 0;
  uint64_t jit_bytes = 0;
  bool jit_has_tile_ir = false;

  void add(const FileVerdict& file);
};

ModuleCounts count_modules(const DeviceVerdict& judged);

}  // namespace cubinet::audit
