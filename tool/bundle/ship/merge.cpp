#include "bundle/ship/merge.h"

#include <algorithm>
#include <map>
#include <set>

#include "bundle/codes.h"
#include "bundle/manifest/checks.h"
#include "bundle/ship/agreement.h"
#include "bundle/ship/embedding.h"
#include "bundle/ship/shard_sets.h"
#include "bundle/typed/scan_results.h"
#include "formats/bundle/writer.h"
#include "util/append.h"
#include "util/outputs.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

[[noreturn]] void refuse(const WholeBuild& a, const WholeBuild& b, const std::string& because,
                         std::vector<std::string> helps) {
  throw as_finding({.code = code::cannot_merge,
                    .problem = fmt::format("cannot join {} and {}: {}", quoted_name(*a.file),
                                           quoted_name(*b.file), because),
                    .helps = std::move(helps)});
}

void check_outputs(const MergeRequest& request) {
  if (request.header.empty() && !request.header_name.empty())
    misuse("`--header-name` has no header to name", "add `--header FILE`");
  refuse_to_overwrite({request.output, request.header},
                      {.inputs = {request.inputs.begin(), request.inputs.end()}});
}

// What a build is for. Two builds with the same text have nothing to add to each other.
std::string purpose_of(const WholeBuild& build) {
  const Manifest& manifest = build.file->manifest();
  Arguments words;
  auto whole = build.variants.begin();
  for (const Module& module : manifest.modules) {
    for (const Variant& variant : module.variants) {
      words.insert(words.end(), {module.name, variant.source, variant.toolkit});
      for (const StoredImage& stored : (whole++)->images)
        words.push_back(to_string(stored.image->traits.target));
    }
  }
  for (const PlannedPool& pool : manifest.pools)
    words.insert(words.end(), {pool.name, std::to_string(pool.sm), pool.driver});
  return shell_quote(words);
}

Version newest_toolkit(const WholeBuild& build) {
  Version newest;
  for (const WholeVariant& variant : build.variants)
    newest = std::max(newest, parse_version(variant.described->toolkit).value_or(Version()));
  return newest;
}

// Of two images that suit a device equally, the loader takes the earlier.
std::vector<const WholeBuild*> newest_first(const std::vector<WholeBuild>& builds) {
  std::map<std::pair<Version, std::string>, const WholeBuild*, std::greater<>> sorted;
  for (const WholeBuild& build : builds) {
    const auto [held, is_new] =
        sorted.try_emplace({newest_toolkit(build), purpose_of(build)}, &build);
    if (!is_new)
      refuse(*held->second, build, "they have the same toolkit, fleet and targets",
             {"give only one of them; the other may be left from an earlier run"});
  }
  return transformed(sorted, [](const auto& entry) { return entry.second; });
}

// Each toolkit's build has the same prebuilt files, and one copy is enough.
bool repeats_prebuilt(const WholeVariant& later, const WholeVariant& earlier) {
  const Variant& one = *later.described;
  const Variant& other = *earlier.described;
  const auto is_same = [](const StoredImage& a, const StoredImage& b) {
    return a.image->traits == b.image->traits && a.image->kernels == b.image->kernels;
  };
  return fleet::is_prebuilt(one) && one.source_digest == other.source_digest &&
         one.requirement == other.requirement &&
         std::ranges::all_of(later.images, [&](const StoredImage& image) {
           return std::ranges::any_of(earlier.images, [&](auto& e) { return is_same(image, e); });
         });
}

// Such as a cubin and its PTX, which have one requirement and are no two versions of one file.
bool are_unrelated_files(const WholeVariant& a, const WholeVariant& b) {
  const auto target_of = [](const StoredImage& stored) { return stored.image->traits.target; };
  return fleet::is_prebuilt(*a.described) && fleet::is_prebuilt(*b.described) &&
         a.described->source != b.described->source &&
         std::ranges::find_first_of(a.images, b.images, {}, target_of, target_of) == a.images.end();
}

class Merger {
 public:
  Merger(const MergeRequest& request, const std::vector<WholeBuild>& builds)
      : request_(request), builds_(newest_first(builds)) {
    manifest_.name = choose_name();
    manifest_.storage = choose_storage();
    for (const WholeBuild* build : builds_) add(*build);
  }

  Merged write() {
    Merged merged{manifest_.name, manifest_.storage, transformed(builds_, summary_of), findings_};

    std::vector<StoredImage> images;
    std::vector<std::vector<SharedView>> views;

    for (Module& module : manifest_.modules) {
      for (const Origin& origin : origins_.at(module.name).variants) {
        const WholeVariant& whole = *origin.variant;
        Variant& variant = module.variants.emplace_back(*whole.described);
        variant.images = transformed(whole.images, [](auto& stored) { return *stored.image; });
        append(images, whole.images);
        views.push_back(whole.views);
        append(merged.warnings, check_named_kernels(variant, whole.named_kernels, {}));
      }
      append(merged.warnings, check_module(module, manifest_.pools));
    }

    const std::string header_name = choose_header_name();
    ScanResults scanned_sources;
    if (std::ranges::all_of(builds_, &WholeBuild::scanned))
      scanned_sources = check_scans(manifest_, views, {}, header_name);
    append(merged.warnings, scanned_sources.diagnostics);
    if (std::ranges::count(merged.warnings, Severity::error, &Diagnostic::severity) > 0)
      throw Error(merged.warnings, Exit::finding);

    if (!request_.header.empty()) write_file_if_changed(request_.header, scanned_sources.header);
    formats::write_bundle(request_.output, std::move(manifest_),
                          [&](size_t i) { return images[i].file->fatbin(*images[i].image); });
    return merged;
  }

 private:
  struct Origin {
    const WholeBuild* build;
    const WholeVariant* variant;
  };
  struct ModuleOrigins {
    const WholeBuild* first;
    bool optional;
    std::vector<Origin> variants;
  };

  std::string choose_name() const {
    if (!request_.name.empty()) return fleet::as_bundle_name(request_.name);
    const std::string& first = builds_[0]->file->manifest().name;
    const auto agrees = [&](auto* build) { return build->file->manifest().name == first; };
    return !first.empty() && std::ranges::all_of(builds_, agrees)
               ? first
               : fleet::as_bundle_name(request_.output.stem());
  }

  Storage choose_storage() const {
    if (request_.storage) return *request_.storage;
    const formats::BundleFile& first = *builds_[0]->file;
    for (const WholeBuild* build : builds_)
      if (build->file->storage() != first.storage())
        misuse(fmt::format("{} and {} differ in their storage", quoted_name(first),
                           quoted_name(*build->file)),
               "choose with `--storage standard` or `--storage compact`");
    return first.storage();
  }

  std::string choose_header_name() const {
    if (request_.header.empty()) return {};
    for (const WholeBuild* build : builds_)
      if (!build->scanned)
        misuse(fmt::format("{} holds no scan to write a header from", quoted_name(*build->file)),
               "build with `--scan` and `--shard`; a build on one machine is `--shard 1/1`");
    std::string name =
        request_.header_name.empty() ? identifier_of(manifest_.name) : request_.header_name;
    check_embedding_name(name, "--header-name");
    return name;
  }

  void add(const WholeBuild& build) {
    const Manifest& own = build.file->manifest();
    for (const PlannedPool& pool : own.pools)
      if (known_pools_.emplace(pool.name, pool.sm, pool.driver).second)
        manifest_.pools.push_back(pool);

    auto whole = build.variants.begin();
    for (const Module& module : own.modules) {
      const auto [entry, is_new] = origins_.try_emplace(module.name, &build, module.optional);
      ModuleOrigins& origins = entry->second;
      if (is_new) manifest_.modules.push_back({module.name, module.optional});
      if (origins.optional != module.optional)
        refuse(*origins.first, build,
               fmt::format("module `{}` is optional in only one", module.name),
               {"build both from one cubinet.toml"});
      for (size_t i = 0; i < module.variants.size(); ++i) {
        const Origin origin{&build, &*whole++};
        for (const Origin& earlier : origins.variants) compare(earlier, origin);
        const auto has_it = [&](const Origin& earlier) {
          return repeats_prebuilt(*origin.variant, *earlier.variant);
        };
        if (std::ranges::none_of(origins.variants, has_it)) origins.variants.push_back(origin);
      }
    }
  }

  void compare(const Origin& a, const Origin& b) {
    const Variant& one = *a.variant->described;
    const Variant& other = *b.variant->described;
    if (a.build == b.build || one.requirement != other.requirement) return;
    if (are_unrelated_files(*a.variant, *b.variant)) return;
    // Otherwise some GPUs would run last week's kernels.
    const bool both_have_digests = !one.source_digest.empty() && !other.source_digest.empty();
    const bool sources_differ = both_have_digests && one.source_digest != other.source_digest;
    if (sources_differ && !request_.allow_other_sources)
      refuse(*a.build, *b.build,
             fmt::format("they differ in the text or the headers of `{}`", one.source),
             {"build both from one commit",
              "if each toolkit needs sources of its own, add `--allow-other-sources`"});
    for (Diagnostic& found : disagreements(*a.variant, *b.variant)) {
      found.location = quoted_name(*a.build->file) + " and " + quoted_name(*b.build->file);
      findings_.push_back(std::move(found));
    }
  }

  static MergedBuild summary_of(const WholeBuild* build) {
    MergedBuild summary;
    if (const auto& shard = build->file->manifest().shard) summary.shards = shard->count;
    std::set<std::string> toolkits;
    for (const WholeVariant& variant : build->variants) {
      if (!fleet::is_prebuilt(*variant.described)) toolkits.insert(variant.described->toolkit);
      summary.images += variant.images.size();
    }
    summary.toolkits.assign(toolkits.begin(), toolkits.end());
    return summary;
  }

  const MergeRequest& request_;
  std::vector<const WholeBuild*> builds_;
  Manifest manifest_;
  std::set<std::tuple<std::string, int, std::string>> known_pools_;
  std::vector<Diagnostic> findings_;
  std::map<std::string, ModuleOrigins> origins_;
};

}  // namespace

Merged merge_bundles(const MergeRequest& request) {
  if (request.inputs.empty()) misuse("there is nothing to merge", "name the shards or bundles");
  check_outputs(request);
  std::deque<formats::BundleFile> files;
  for (const fs::path& input : request.inputs) files.emplace_back(input, Shards::accept);
  const std::vector<WholeBuild> builds = find_whole_builds(files);
  return Merger(request, builds).write();
}

}  // namespace cubinet::bundle
