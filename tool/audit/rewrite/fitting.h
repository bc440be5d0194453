// Fits one fatbin to a fleet: drops what no pool needs, compresses the rest, and adds cubins.
#pragma once

#include <functional>
#include <set>

#include "audit/read/inventory.h"
#include "audit/rewrite/hidden_stubs.h"
#include "fleet/fleet.h"
#include "formats/fatbin.h"
#include "formats/rope.h"
#include "util/hash.h"

namespace cubinet::audit {

struct Fitting {
  fleet::Fleet fleet;
  bool keep_ptx = false;
  bool recompress = false;
  bool finds_stubs = false;
  // Gives a fatbin with just the cubin for that GPU. Empty unless PTX is to be assembled. It is
  // called from several threads.
  std::function<std::string(const formats::FatbinEntry& ptx, int sm)> assemble;
};

// Whether every pool is sure to have a driver that reads it.
bool can_use_zstd(const fleet::Fleet& fleet);

struct Tally {
  size_t dropped = 0;  // images, as are the next two
  size_t recompressed = 0;
  size_t assembled = 0;
  std::set<Digest> new_cubins;
  std::set<HiddenStub> hidden_stubs;

  bool empty() const { return dropped + recompressed + assembled == 0; }
  void add(const Tally& other);
};

// Who reads a fatbin. A linker picks other images than a driver, and may be too old for zstd.
enum class Reader { driver, linker, either };

struct PtxToAssemble {
  size_t image = 0;
  int sm = 0;
};

// The PTX that the driver would compile, once for each kind of GPU.
std::vector<PtxToAssemble> ptx_to_assemble(const FoundModule& module, const fleet::Fleet& fleet);

FoundModule module_of(const formats::Fatbin& fatbin);

struct FittedFatbin {
  formats::Rope bytes;
  std::vector<ImageTraits> images;  // those of a known kind; only a new one has its toolkit
  Tally tally;
};

// Throws FormatError, and whatever `assemble` throws.
FittedFatbin fit_fatbin(const formats::Fatbin& fatbin, Reader reader, const Fitting& fitting);

}  // namespace cubinet::audit
