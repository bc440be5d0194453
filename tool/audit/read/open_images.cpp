#include "audit/read/open_images.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <unordered_map>

#include "audit/codes.h"
#include "audit/read/bundles.h"
#include "audit/read/expander.h"
#include "audit/read/host_side.h"
#include "core/gpu.h"
#include "formats/ptx.h"
#include "formats/tile_ir.h"
#include "util/jobs.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// Too cheap to be worth skipping, so damage in a small file is always seen.
constexpr uint64_t small_image = uint64_t{32} * 1024;
constexpr uint64_t worth_threads = uint64_t{8} << 20;

bool can_open(const FoundImage& image) {
  return (image.is(ImageKind::cubin) || image.needs_jit()) &&
         image.traits.compression != Compression::unknown;
}

// What only the cubin itself can say.
void take_from_cubin(const ImageTraits& traits, FoundImage& image) {
  image.traits.toolkit = traits.toolkit;
  image.traits.tile_cubin = traits.tile_cubin;
}

class ModuleOpener {
 public:
  ModuleOpener(LocatedModule& located, const ReadOptions& options, ExpansionBudget& budget)
      : located_(located), module_(located.found), options_(options), expander_(budget) {}

  void open_what_is_needed() {
    // An optional source's kernels are those that the device link may lack on purpose.
    const bool may_be_left_out =
        module_.link_input && module_.declared && module_.declared->optional;
    if (options_.detail == Detail::resources || module_.manifest || may_be_left_out) {
      open_if([](const FoundImage&) { return true; });
    } else if (!module_.link_input) {
      open_for_verdicts();
    } else if (module_.declared) {
      // One image's kernels are enough to show that the device link has lost them all.
      open_if([&](const FoundImage&) { return module_.kernels.empty(); });
    }
  }

 private:
  static bool suits(const FoundImage& image, const Device& device) {
    return judge_target(image.traits.target, device).fit != Fit::no;
  }

  void open_for_verdicts() {
    const auto& images = module_.images;
    const bool may_run = std::ranges::any_of(options_.devices, [&](const Device& device) {
      return std::ranges::any_of(images, [&](const FoundImage& i) { return suits(i, device); });
    });
    // Every cubin can show that a kernel is missing from the chosen one. With no choice
    // to make, the only question is whether the module has kernels at all.
    open_if([&](const FoundImage& image) {
      return image.expanded_size <= small_image ||
             (image.is(ImageKind::cubin) && (may_run || module_.kernels.empty()));
    });

    std::set<std::pair<int, Suffix>> assembled;
    std::vector<Device> without_cubin = options_.devices;
    for (const FoundImage& image : images) {
      if (!image.opened || !image.is(ImageKind::cubin)) continue;
      assembled.emplace(image.source_sm, image.traits.target.suffix);
      std::erase_if(without_cubin, [&](const Device& device) {
        return judge(image.traits, device).fit == Fit::yes;
      });
    }
    open_if([&](const FoundImage& image) {
      if (!image.needs_jit()) return false;
      if (std::ranges::any_of(without_cubin, [&](const Device& d) { return suits(image, d); }))
        return true;
      const bool says_more =
          !assembled.contains({image.traits.target.sm, image.traits.target.suffix});
      return says_more && (may_run || module_.kernels.empty());
    });
  }

  template <typename Predicate>
  void open_if(Predicate wanted) {
    for (size_t i = 0; i < module_.images.size(); ++i) {
      FoundImage& image = module_.images[i];
      if (image.opened || !can_open(image) || !wanted(image)) continue;
      const formats::FatbinEntry& entry = located_.entries[i];
      const formats::Bytes bytes = expander_.image_of(entry);
      if (image.is(ImageKind::cubin))
        read_cubin(bytes, image);
      else if (image.is(ImageKind::ptx))
        read_ptx(bytes.view(), image);
      else
        read_tile_ir(bytes, image);
      image.opened = true;
      std::ranges::sort(image.kernels, {}, &KernelCopy::kernel);
      Contents{entry.bytes, located_.mapped}.release();
    }
  }

  // fatbinary checks an entry's sm against the image, but takes the suffix on trust.
  static void reconcile(Target& labelled, const Target& actual) {
    if (current_sm(labelled.sm) != current_sm(actual.sm) &&
        (actual.kind == ImageKind::cubin || labelled.sm < actual.sm))
      throw formats::FormatError(fmt::format("an image labelled {} is {}", labelled, actual));
    labelled.suffix = std::max(labelled.suffix, actual.suffix);
  }

  void read_cubin(formats::Bytes bytes, FoundImage& image) {
    const formats::Cubin cubin(bytes);
    reconcile(image.traits.target, cubin.target());
    take_from_cubin(cubin.traits(), image);
    image.source_sm = cubin.source_sm();
    classify_kernels(cubin, std::bind_front(&ModuleOpener::add, this, std::ref(image)));
    if (options_.detail != Detail::resources) return;
    for (Kernel& kernel : cubin.kernels())
      if (const auto known = index_of_.find(kernel.symbol); known != index_of_.end())
        image.resources[known->second] = std::move(kernel);
  }

  void read_ptx(std::string_view text, FoundImage& image) {
    const ImageTraits traits = formats::read_ptx_traits(text);
    reconcile(image.traits.target, traits.target);
    image.traits.ptx = std::max(image.traits.ptx, traits.ptx);
    image.source_sm = traits.target.sm;
    classify_ptx_kernels(text, std::bind_front(&ModuleOpener::add, this, std::ref(image)));
  }

  void read_tile_ir(formats::Bytes bytes, FoundImage& image) {
    image.traits.toolkit =
        std::max(image.traits.toolkit, formats::read_tile_ir_traits(bytes).toolkit);
    image.source_sm = image.traits.target.sm;
    for (const formats::TileKernel& kernel : formats::read_tile_kernels(bytes))
      add(image, kernel.symbol, kernel.only_returns() ? Body::empty : Body::may_work,
          kernel.body.size());
  }

  void add(FoundImage& image, std::string_view symbol, Body body, uint64_t size) {
    if (symbol == formats::tile_placeholder_kernel) return;
    auto known = index_of_.find(symbol);
    if (known == index_of_.end()) {
      known = index_of_.emplace(symbols_.emplace_back(symbol), module_.kernels.size()).first;
      module_.kernels.emplace_back(symbol);
    }
    image.kernels.push_back({known->second, body, static_cast<uint32_t>(size)});
  }

  LocatedModule& located_;
  FoundModule& module_;
  const ReadOptions& options_;
  Expander expander_;
  std::deque<std::string> symbols_;  // stay in place, for the keys below
  std::unordered_map<std::string_view, uint32_t> index_of_;
};

// Returns the flaw, if there is one.
template <typename Reading>
std::optional<Flaw> attempt(const FoundModule& module, Reading read) try {
  read();
  return std::nullopt;
} catch (const formats::FormatError& error) {
  const std::string member = module.member.empty() ? "" : " of `" + module.member + "`";
  return Flaw{code_of(error),
              fmt::format("{} (the module at offset {}{})", error.what(), module.offset, member)};
}

// Only the cubin names its toolkit, and one sample speaks for all of its sort. No header tells a
// tile cubin from another, so where there are some, a sample speaks for its own module alone.
void sample_toolkits(LocatedFile& file, ExpansionBudget& budget) {
  using Sort = std::tuple<std::string_view, ImageTraits, int, size_t>;
  struct Sample {
    const formats::FatbinEntry* entry = nullptr;
    const FoundModule* module = nullptr;
    std::vector<FoundImage*> images;
  };
  std::map<Sort, Sample> samples;
  for (LocatedModule& module : file.modules) {
    for (size_t i = 0; i < module.entries.size(); ++i) {
      FoundImage& image = module.found.images[i];
      const formats::FatbinEntry& entry = module.entries[i];
      if (!image.is(ImageKind::cubin) || !can_open(image) || image.traits.toolkit.known()) continue;
      const size_t number = file.registers_tile_code ? &module - file.modules.data() : 0;
      Sample& sample = samples[{module.found.section, image.traits, entry.cubin_abi, number}];
      if (!sample.entry || entry.expanded_size < sample.entry->expanded_size) {
        sample.entry = &entry;
        sample.module = &module.found;
      }
      sample.images.push_back(&image);
    }
  }
  for (const auto& [sort, sample] : samples) {
    const auto flaw = attempt(*sample.module, [&, &sample = sample] {
      const ImageTraits traits = formats::Cubin(Expander(budget).image_of(*sample.entry)).traits();
      for (FoundImage* image : sample.images) take_from_cubin(traits, *image);
    });
    if (flaw) file.add_flaw(flaw->code, flaw->clause);
  }
}

void open_modules(LocatedFile& file, const ReadOptions& options, ExpansionBudget& budget,
                  const std::function<void(size_t)>& progress) {
  std::vector<uint64_t> sizes;
  for (const LocatedModule& module : file.modules) {
    sizes.push_back(0);
    for (const FoundImage& image : module.found.images)
      sizes.back() += std::min(image.expanded_size, formats::max_image_size);
  }
  const uint64_t total = std::reduce(sizes.begin(), sizes.end());
  budget.require(total);
  std::vector<size_t> largest_first(sizes.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::greater(), [&](size_t i) { return sizes[i]; });

  // Files are read side by side too, so large ones take turns at having every core.
  static std::mutex all_cores;
  std::unique_lock turn(all_cores, std::defer_lock);
  if (total >= worth_threads) turn.lock();

  std::vector<std::optional<Flaw>> flaws(sizes.size());
  std::atomic<size_t> done = 0;
  const auto open_one = [&](size_t rank) {
    LocatedModule& module = file.modules[largest_first[rank]];
    flaws[largest_first[rank]] =
        attempt(module.found, [&] { ModuleOpener(module, options, budget).open_what_is_needed(); });
    progress(++done);
  };
  parallel_for(sizes.size(), open_one, turn ? default_job_count() : 1);
  for (const auto& flaw : flaws)
    if (flaw) file.add_flaw(flaw->code, flaw->clause);
}

void note_unknown_entries(LocatedFile& file) {
  for (const LocatedModule& module : file.modules) {
    for (const FoundImage& image : module.found.images) {
      if (!image.known_kind)
        file.add_flaw(
            code::unknown_format,
            fmt::format("it has fatbin entries of kind {:#x}, which this release does not know",
                        image.kind_number));
      else if (image.traits.compression == Compression::unknown)
        file.add_flaw(code::unknown_format,
                      "it has fatbin entries with flags that this release does not know");
    }
  }
}

}  // namespace

void open_images(LocatedFile& file, const ReadOptions& options, ExpansionBudget& budget,
                 const std::function<void(size_t)>& progress) {
  if (file.modules.empty()) return;
  note_unknown_entries(file);
  if (options.detail == Detail::outline)
    sample_toolkits(file, budget);
  else
    open_modules(file, options, budget, progress);
  if (options.detail == Detail::verdicts) read_host_side(file);
  for (const LocatedModule& module : file.modules)
    if (module.found.manifest) compare_with_manifest(module.found, file);
}

}  // namespace cubinet::audit
