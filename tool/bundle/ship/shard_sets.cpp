#include "bundle/ship/shard_sets.h"

#include <algorithm>
#include <map>

#include "bundle/codes.h"
#include "bundle/manifest/shard_record.h"
#include "formats/codes.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

constexpr size_t most_listed = 5;

struct Part {
  const formats::BundleFile* file = nullptr;
  ShardRecord record;
  std::vector<const Variant*> variants;
};

using Settings = std::map<std::string, std::string>;

// The shards that have the same settings.
struct ShardSet {
  uint32_t count = 0;
  std::map<uint32_t, Part> parts;  // by index

  const Part& first() const { return parts.begin()->second; }
  bool is_whole() const { return parts.size() == count; }
};

[[noreturn]] void unreadable(const formats::BundleFile& file) {
  throw_error(code::bad_bundle,
              fmt::format("cannot read what shard {} says about its build", quoted_name(file)),
              "merge with the release of cubinet that built the shards");
}

Part read_part(const formats::BundleFile& file, const Shard& shard) {
  Part part{&file};
  try {
    part.record = read_shard_record(shard.record);
  } catch (const std::exception&) {
    unreadable(file);
  }
  for (const Module& module : file.manifest().modules)
    for (const Variant& variant : module.variants) part.variants.push_back(&variant);
  if (shard.index == 0 || shard.index > shard.count ||
      part.variants.size() != part.record.variants.size())
    unreadable(file);
  part.record.settings["the number of shards"] = std::to_string(shard.count);
  return part;
}

// Names that only one side has follow from a difference in the modules or the fleet.
std::vector<std::string> differences(const Settings& a, const Settings& b) {
  std::vector<std::string> notes;
  for (const auto& [what, value] : a)
    if (const auto other = b.find(what);
        other != b.end() && other->second != value && notes.size() < most_listed)
      notes.push_back(fmt::format("they differ in {}: `{}` and `{}`", what, value, other->second));
  return notes;
}

[[noreturn]] void refuse_strangers(const Part& a, const Part& b, std::vector<std::string> notes) {
  throw as_finding(
      {.code = code::foreign_shard,
       .problem = fmt::format("{} and {} are shards of different builds", quoted_name(*a.file),
                              quoted_name(*b.file)),
       .notes = std::move(notes),
       .helps = {"build every shard from one commit, with one toolkit and the same options",
                 "to join two builds, give all the shards of each"}});
}

[[noreturn]] void refuse_missing(const ShardSet& set) {
  const size_t missing = set.count - set.parts.size();
  std::vector<std::string> listed;
  for (uint32_t index = 1; listed.size() < std::min(missing, most_listed); ++index)
    if (!set.parts.contains(index)) listed.push_back(std::to_string(index));
  if (missing > listed.size()) listed.push_back(fmt::format("{} more", missing - listed.size()));
  throw as_finding(
      {.code = code::missing_shard,
       .problem = fmt::format("shard{} {} of {} {} missing", missing == 1 ? "" : "s",
                              list_in_words(listed), set.count, missing == 1 ? "is" : "are"),
       .notes = {fmt::format("{} is shard {} of that build", quoted_name(*set.first().file),
                             set.parts.begin()->first)},
       .helps = {fmt::format("give the output of every `--shard I/{}`, even one that had "
                             "nothing to compile",
                             set.count)}});
}

void check_all_are_whole(const std::map<Settings, ShardSet>& sets) {
  const ShardSet* partial = nullptr;
  for (const auto& [settings, set] : sets) {
    if (set.is_whole()) continue;
    // Of one build's shards, an odd one leaves two sets with gaps that fit together.
    const auto fills_a_gap = [&](auto& part) { return !partial->parts.contains(part.first); };
    if (partial && (partial->count != set.count || std::ranges::any_of(set.parts, fills_a_gap)))
      refuse_strangers(partial->first(), set.first(),
                       differences(partial->first().record.settings, settings));
    if (!partial) partial = &set;
  }
  if (partial) refuse_missing(*partial);
}

// This also covers the system's headers, and those that a macro names.
void check_same_files(const ShardSet& set) {
  std::map<std::string_view, std::pair<std::string_view, const Part*>> firsts;
  for (const auto& [index, part] : set.parts) {
    for (const auto& [path, digest] : part.record.files) {
      const auto& [expected, first] = firsts.try_emplace(path, digest, &part).first->second;
      if (digest != expected)
        refuse_strangers(*first, part, {fmt::format("they differ in the text of `{}`", path)});
    }
  }
}

WholeVariant gather_variant(ShardSet& set, size_t number) {
  const ShardRecord::VariantPart& planned = set.first().record.variants[number];
  WholeVariant whole{.described = set.first().variants[number],
                     .named_kernels = planned.named_kernels};
  std::map<std::string, StoredImage> images;
  bool is_from_one_compile = false;
  for (auto& [index, part] : set.parts) {
    if (whole.views.empty()) whole.views = std::move(part.record.variants[number].views);
    if (is_from_one_compile) continue;
    // Plain nvcc compiles every target. Its internal names depend on the folder, so
    // its images must stay together.
    const std::vector<Image>& own = part.variants[number]->images;
    is_from_one_compile = own.size() == planned.targets.size();
    for (const Image& image : own) images[to_string(image.traits.target)] = {part.file, &image};
  }
  for (const std::string& target : planned.targets) {
    if (!images.contains(target))
      throw as_finding({.code = code::missing_shard,
                        .problem = fmt::format("no shard has the {} image of `{}`", target,
                                               whole.described->source),
                        .helps = {"build all the shards again"}});
    whole.images.push_back(images.at(target));
  }
  return whole;
}

WholeBuild gather(ShardSet& set) {
  check_same_files(set);
  const Part& first = set.first();
  for (const auto& [index, part] : set.parts)
    if (part.variants.size() != first.variants.size()) unreadable(*part.file);
  WholeBuild build{.file = first.file, .scanned = first.record.scanned};
  for (size_t number = 0; number < first.variants.size(); ++number)
    build.variants.push_back(gather_variant(set, number));
  return build;
}

WholeBuild as_whole_build(const formats::BundleFile& file) {
  WholeBuild build{&file};
  for (const Module& module : file.manifest().modules) {
    for (const Variant& variant : module.variants) {
      WholeVariant& whole = build.variants.emplace_back(&variant);
      for (const Image& image : variant.images) whole.images.push_back({&file, &image});
    }
  }
  return build;
}

}  // namespace

std::string quoted_name(const formats::BundleFile& file) {
  return '`' + file.path().string() + '`';
}

std::vector<WholeBuild> find_whole_builds(const std::deque<formats::BundleFile>& files) {
  std::vector<WholeBuild> builds;
  std::map<Settings, ShardSet> sets;
  for (const formats::BundleFile& file : files) {
    const std::optional<Shard>& shard = file.manifest().shard;
    if (!shard) {
      builds.push_back(as_whole_build(file));
      continue;
    }
    Part part = read_part(file, *shard);
    ShardSet& set = sets[part.record.settings];
    set.count = shard->count;
    if (const auto [held, is_new] = set.parts.try_emplace(shard->index, std::move(part)); !is_new)
      throw as_finding(
          {.code = code::missing_shard,
           .problem =
               fmt::format("{} and {} are both shard {} of {}", quoted_name(*held->second.file),
                           quoted_name(file), shard->index, shard->count),
           .helps = {"give each shard once, and check that every job has its own `--shard`"}});
  }
  check_all_are_whole(sets);
  for (auto& [settings, set] : sets) builds.push_back(gather(set));
  return builds;
}

}  // namespace cubinet::bundle
