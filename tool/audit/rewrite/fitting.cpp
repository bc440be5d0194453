#include "audit/rewrite/fitting.h"

#include <algorithm>

#include "audit/judge/precedence.h"
#include "audit/judge/unused.h"
#include "audit/read/locate.h"
#include "formats/cubin.h"
#include "util/append.h"
#include "util/jobs.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// Each is a fatbin of its own. Relocatable PTX is left for the device link to assemble.
std::vector<std::string> assemble_cubins(const formats::Fatbin& fatbin, const Fitting& fitting) {
  std::vector<PtxToAssemble> jobs = ptx_to_assemble(module_of(fatbin), fitting.fleet);
  std::erase_if(jobs, [&](const PtxToAssemble& job) {
    return contains(fatbin.entries[job.image].options, "--compile-only");
  });
  std::vector<std::string> cubins(jobs.size());
  parallel_for(jobs.size(), [&](size_t i) {
    cubins[i] = fitting.assemble(fatbin.entries[jobs[i].image], jobs[i].sm);
  });
  return cubins;
}

}  // namespace

bool can_use_zstd(const fleet::Fleet& fleet) {
  const Version needed = least_cuda({.compression = Compression::zstd}, 0);
  return std::ranges::all_of(fleet.pools, [&](const fleet::Pool& pool) {
    return std::max(pool.device().driver.cuda, least_cuda({pool.target()})) >= needed;
  });
}

void Tally::add(const Tally& other) {
  dropped += other.dropped;
  recompressed += other.recompressed;
  assembled += other.assembled;
  new_cubins.insert(other.new_cubins.begin(), other.new_cubins.end());
  hidden_stubs.insert(other.hidden_stubs.begin(), other.hidden_stubs.end());
}

std::vector<PtxToAssemble> ptx_to_assemble(const FoundModule& module, const fleet::Fleet& fleet) {
  std::vector<PtxToAssemble> jobs;
  for (const fleet::Pool& pool : fleet.pools) {
    const FoundImage* picked = drivers_pick(module, {pool.sm});
    if (!picked || !picked->is(ImageKind::ptx)) continue;
    if (std::ranges::count(jobs, pool.sm, &PtxToAssemble::sm) == 0)
      jobs.push_back({static_cast<size_t>(picked - module.images.data()), pool.sm});
  }
  return jobs;
}

FoundModule module_of(const formats::Fatbin& fatbin) {
  return {.images = transformed(fatbin.entries, image_of)};
}

FittedFatbin fit_fatbin(const formats::Fatbin& fatbin, Reader reader, const Fitting& fitting) {
  FittedFatbin fitted;
  formats::Fatbin all = fatbin;
  std::vector<std::string> cubins;
  if (fitting.assemble && reader != Reader::linker) cubins = assemble_cubins(fatbin, fitting);
  for (const std::string& single : cubins) {
    formats::FatbinEntry& entry =
        all.entries.emplace_back(formats::read_fatbin(single).entries.at(0));
    const std::string cubin = formats::expand(entry);
    entry.traits.toolkit = formats::Cubin(cubin).toolkit();
    fitted.tally.new_cubins.insert(digest_of(cubin));
    ++fitted.tally.assembled;
  }

  const std::vector<bool> needed =
      needed_images(module_of(all), fitting.fleet, fitting.keep_ptx, reader != Reader::driver);
  if (fitting.finds_stubs && reader != Reader::linker)
    fitted.tally.hidden_stubs = find_hidden_stubs(all, needed, fitting.fleet);
  const bool recompresses = fitting.recompress && reader == Reader::driver;
  formats::Rope entries;
  for (size_t i = 0; i < all.entries.size(); ++i) {
    const formats::FatbinEntry& entry = all.entries[i];
    if (!needed[i]) {
      ++fitted.tally.dropped;
      continue;
    }
    ImageTraits traits = entry.traits;
    const bool is_written = i != 0 && entry.bytes.offset_of(all.entries[i - 1].bytes) == 0;
    if (auto smaller = recompresses ? formats::recompressed(entry) : std::nullopt) {
      entries.add_copy(std::move(*smaller));
      traits.compression = Compression::zstd;
      ++fitted.tally.recompressed;
    } else if (i >= fatbin.entries.size()) {
      entries.add_copy(std::string(entry.bytes.view()));
    } else if (!is_written) {
      entries.add_view(entry.bytes);
    }
    if (entry.known_kind) fitted.images.push_back(traits);
  }
  fitted.bytes.add_copy(formats::fatbin_header(entries.size())).add(entries);
  return fitted;
}

}  // namespace cubinet::audit
