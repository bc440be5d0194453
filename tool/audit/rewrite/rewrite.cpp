#include "audit/rewrite/rewrite.h"

#include <elf.h>

#include <algorithm>
#include <atomic>

#include "audit/read/sniff.h"
#include "audit/rewrite/manifests.h"
#include "core/declaration.h"
#include "formats/ar.h"
#include "formats/bundle/writer.h"
#include "util/jobs.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

Method method_by_size(uint64_t before, uint64_t after) {
  if (after == before) return Method::repacked;
  return after < before ? Method::shrunk : Method::grown;
}

Rewrite unchanged(Contents input, std::string reason = {}) {
  return {.bytes = formats::Rope().add_view(input.bytes), .reason = std::move(reason)};
}

std::vector<size_t> order_of_blobs(const HostFile& host, const Layout& layout) {
  std::vector<size_t> order(host.blobs().size());
  size_t next = 0;
  for (const Part& part : layout)
    for (const Part::Member& member : part.members) order[member.blob] = next++;
  return order;
}

class ElfRewriter {
 public:
  ElfRewriter(Contents input, const Fitting& fitting)
      : host_(input), fitting_(fitting), file_(input.bytes), blobs_(host_.blobs().size()) {}

  // `obstacle` says why the file's size must stay, if it must.
  Rewrite run(std::string obstacle) {
    parallel_for(blobs_.size(), [&](size_t i) { fit(i); });
    Rewrite result = unchanged(host_.contents());
    if (has_failing_bundle_) result.reason = "a bundle in it fails some pool, and is left whole";
    if (const auto count = std::ranges::count(host_.blobs(), Freedom::frozen, &Blob::freedom))
      result.reason =
          fmt::format("something refers into {}, left whole", count_of(count, "fatbin"));
    if (tally_.empty()) return result;
    result.tally = tally_;

    const std::optional<Layout> in_place = lay_out_in_place(host_, blobs_);
    if (obstacle.empty()) obstacle = host_.obstacle();
    try {
      if (!obstacle.empty()) throw Immovable(obstacle);
      resize(result);
      if (result.method == Method::shrunk || !in_place) return result;
      obstacle = has_fixed_blobs() ? "host code may know a fatbin's address or length"
                                   : "too little is freed to cut out";
    } catch (const Immovable& error) {
      if (!in_place) throw;
      obstacle = error.what();
    }
    return {.bytes = write_in_place(host_, *in_place, file_),
            .method = Method::zeroed,
            .reason = obstacle,
            .tally = tally_,
            .zeroed = freed()};
  }

 private:
  bool has_fixed_blobs() const {
    return std::ranges::any_of(host_.blobs(), [](const Blob& blob) {
      return blob.freedom != Freedom::movable || blob.needs_old_length();
    });
  }

  uint64_t freed() const {
    int64_t bytes = 0;
    for (size_t i = 0; i < blobs_.size(); ++i)
      bytes += static_cast<int64_t>(host_.blobs()[i].bytes.size() - blobs_[i].size());
    return std::max<int64_t>(bytes, 0);
  }

  void resize(Rewrite& result) const {
    std::optional<Layout> layout = lay_out_closely(host_, blobs_);
    if (!layout) throw Immovable("host code may know a fatbin's address or length");
    result.bytes = host_.is_linked() ? write_linked(host_, *layout, file_)
                                     : write_object(host_, *layout, file_);
    const uint64_t before = host_.contents().bytes.size();
    result.method = method_by_size(before, result.bytes.size());
    result.zeroed = freed() - std::min(freed(), before - std::min(before, result.bytes.size()));
    result.new_order = order_of_blobs(host_, *layout);
  }

  void fit(size_t index) {
    const Blob& blob = host_.blobs()[index];
    blobs_[index].add_view(blob.bytes);
    if (blob.freedom == Freedom::frozen) return;
    if (blob.is_bundle)
      fit_embedded_bundle(index);
    else
      fit_plain(index);
    host_.contents().part(blob.bytes).release();
  }

  void fit_plain(size_t index) {
    const Blob& blob = host_.blobs()[index];
    Reader reader = blob.is_wrapped ? Reader::driver : Reader::either;
    if (host_.section_of(index).is_link_input()) reader = Reader::linker;
    FittedFatbin fitted = fit_fatbin(formats::read_fatbin(blob.bytes), reader, fitting_);
    if (fitted.bytes.size() > blob.bytes.size() && !blob.may_grow()) {
      Fitting plain = fitting_;
      plain.assemble = nullptr;
      fitted = fit_fatbin(formats::read_fatbin(blob.bytes), reader, plain);
    }
    if (fitted.tally.empty()) return;
    blobs_[index] = std::move(fitted.bytes);
    const std::scoped_lock lock(mutex_);
    tally_.add(fitted.tally);
    if (blob.note)
      file_.put(host_.offset_of(*blob.note) + declaration_format::manifest_at,
                redeclare(*blob.note, fitted.images, fitting_.fleet));
  }

  void fit_embedded_bundle(size_t index) {
    const Blob& blob = host_.blobs()[index];
    const formats::Bytes old_head = head_of(blob);
    const BundleView bundle(old_head.view(), blob.bytes.view());
    if (fails_some_pool(bundle, fitting_.fleet)) {
      has_failing_bundle_ = true;
      return;
    }
    auto fitted = fit_bundle(bundle, fitting_);
    if (!fitted) return;
    // The program gives the loader the payload's size, and the head must agree.
    if (blob.freedom != Freedom::movable) fitted->payload.resize(blob.bytes.size());
    const std::optional<std::string> head = fitted->head_of_size(old_head.size());
    if (!head) return;

    const std::scoped_lock lock(mutex_);
    file_.put(host_.offset_of(old_head), *head);
    for (const Reference& reference : host_.references())
      if (reference.blob == index && reference.kind == Reference::Kind::embedding &&
          !reference.to_head)
        file_.put_u64(reference.site + 8, fitted->payload.size());
    tally_.add(fitted->tally);
    blobs_[index] = formats::Rope().add_copy(std::move(fitted->payload));
  }

  const HostFile host_;
  const Fitting& fitting_;
  std::mutex mutex_;  // for the next two
  formats::PatchedFile file_;
  Tally tally_;
  std::vector<formats::Rope> blobs_;
  std::atomic<bool> has_failing_bundle_ = false;
};

Rewrite rewrite_archive(Contents input, const Fitting& fitting) {
  if (formats::is_thin_ar(input.bytes))
    throw formats::UnknownFormat("it is a thin archive, whose objects are files of their own");
  const std::string obstacle =
      formats::can_resize_members(input.bytes) ? "" : "it is an archive in BSD's format";
  std::vector<formats::Bytes> objects;
  PageSweeper sweeper(input);
  formats::ArReader reader(input.bytes);
  for (formats::ArMember member; reader.next(member);) {
    if (format_of(member.bytes) == Format::elf) objects.push_back(member.bytes);
    sweeper.reach(input.bytes.offset_of(member.bytes));
  }
  std::vector<Rewrite> rewrites(objects.size());
  parallel_for(objects.size(), [&](size_t i) {
    const bool is_object = formats::Elf(objects[i]).type() == ET_REL;
    rewrites[i] = ElfRewriter(input.part(objects[i]), fitting)
                      .run(is_object ? obstacle : "it holds a linked file");
    input.part(objects[i]).release();
  });

  Rewrite result;
  std::vector<formats::Splice> members;
  for (size_t i = 0; i < objects.size(); ++i) {
    result.tally.add(rewrites[i].tally);
    result.zeroed += rewrites[i].zeroed;
    if (result.reason.empty()) result.reason = rewrites[i].reason;
    members.push_back({input.bytes.offset_of(objects[i]), objects[i].size(), rewrites[i].bytes});
  }
  result.bytes = formats::replace_members(input.bytes, std::move(members));
  if (!result.tally.empty())
    result.method = method_by_size(input.bytes.size(), result.bytes.size());
  if (result.method == Method::repacked && result.zeroed != 0) result.method = Method::zeroed;
  return result;
}

Rewrite rewrite_fatbins(Contents input, const Fitting& fitting) {
  Rewrite result;
  for (const formats::Fatbin& fatbin : formats::read_fatbins(input.bytes)) {
    const FittedFatbin fitted = fit_fatbin(fatbin, Reader::either, fitting);
    result.bytes.add(fitted.bytes);
    result.tally.add(fitted.tally);
  }
  if (result.tally.empty()) return unchanged(input);
  result.method = method_by_size(input.bytes.size(), result.bytes.size());
  return result;
}

Rewrite rewrite_bundle(Contents input, const Fitting& fitting) {
  const BundleView bundle(input.bytes.view());
  if (fails_some_pool(bundle, fitting.fleet)) return unchanged(input, "it fails some pool");
  std::optional<FittedBundle> fitted = fit_bundle(bundle, fitting);
  if (!fitted) return unchanged(input);
  Rewrite result{.tally = fitted->tally};
  result.bytes.add_copy(formats::make_head(fitted->manifest, fitted->payload.size()));
  result.bytes.add_copy(std::move(fitted->payload));
  result.method = method_by_size(input.bytes.size(), result.bytes.size());
  return result;
}

}  // namespace

std::string_view to_string(Method method) {
  constexpr std::string_view names[] = {"unchanged", "shrunk", "zeroed", "repacked", "grown"};
  return names[static_cast<size_t>(method)];
}

Rewrite rewrite(Contents input, const Fitting& fitting) try {
  switch (format_of(input.bytes)) {
    case Format::elf:
      return ElfRewriter(input, fitting).run({});
    case Format::ar:
      return rewrite_archive(input, fitting);
    case Format::fatbin:
      return rewrite_fatbins(input, fitting);
    case Format::bundle:
      return rewrite_bundle(input, fitting);
    default:
      throw formats::UnknownFormat("it is not an ELF file, a static library, a fatbin or a bundle");
  }
} catch (const BundleError& error) {
  if (error.kind() == BundleError::Kind::newer_format) throw formats::UnknownFormat(error.what());
  throw formats::FormatError(error.what());
}

}  // namespace cubinet::audit
