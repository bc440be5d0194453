#include "compile/kernel_optimisation.h"

#include <algorithm>
#include <numeric>

#include "compile/cache/record.h"
#include "compile/fast_mode.h"
#include "compile/kernels/ptx_parts.h"
#include "formats/bitcode/bitstream.h"
#include "toolkit/recorded_origins.h"
#include "util/append.h"

namespace cubinet::compile {
namespace {

using Places = std::vector<size_t>;  // in the list of groups

// Each run pays for reading the module, so less work than this is not worth one of its own.
constexpr uint64_t lightest_piece = 30'000;
// Of the work, for the sake of running side by side.
constexpr uint64_t most_percent_repeated = 10;
// Each may be a request to the remote cache.
constexpr size_t lookups_at_once = 8;

std::string encode_part(const PtxPart& part) {
  RecordWriter record;
  record.add(part.foreign_order).add(part.company).add(part.ending);
  for (const PtxPart::Item& item : part.items)
    record.add(static_cast<uint64_t>(item.kind))
        .add(item.global)
        .add(item.name)
        .add(item.text)
        .add(item.calls)
        .add(item.is_fitted ? 1 : 0);
  return record.bytes();
}

PtxPart decode_part(std::string_view entry) {
  RecordReader record(entry);
  PtxPart part{.foreign_order = record.texts(), .company = record.texts(), .ending = record.text()};
  while (!record.done())
    part.items.push_back({static_cast<formats::PtxItem::Kind>(record.number()),
                          static_cast<uint32_t>(record.number()), record.text(), record.text(),
                          record.number(), record.number() != 0});
  return part;
}

// Pieces that cannot be spliced double the cost, so a source has them only until that happens.
Digest refusal_key(const Action& whole) {
  return Key("refusal")
      .add("the source", (whole.command.directory / whole.source).native())
      .add("the target", whole.target)
      .digest();
}

class KernelOptimiser {
 public:
  KernelOptimiser(const Action& whole, const formats::IrModule& module,
                  const Compilation& compilation)
      : whole_(whole), module_(module), compilation_(compilation), groups_(group_kernels(module)) {}

  // Empty if one run on the whole module is no more work.
  std::string splice() {
    parallel_for(groups_.size(), [&](size_t group) { recall(group); }, lookups_at_once);
    Places missing;
    for (size_t group = 0; group < groups_.size(); ++group)
      if (!parts_.contains(group)) missing.push_back(group);
    const std::vector<Places> pieces = deal(missing);
    if (pieces.size() == 1 && pieces[0].size() == groups_.size()) return {};
    parallel_for(pieces.size(), [&](size_t i) { optimise(pieces[i]); }, pieces.size());

    if (Places company = groups_to_reunite(parts_, groups_); !company.empty()) {
      company.insert(company.begin(), 0);
      optimise(company);
      append(missing, company);
    }
    std::string ptx = splice_ptx(parts_, module_, groups_);
    for (size_t group = 1; group < groups_.size(); ++group)
      count_in_fast_mode(compilation_,
                         std::ranges::count(missing, group) > 0 ? "kernels optimised apart"
                                                                : "kernels not optimised again",
                         groups_[group].kernels.size());
    return ptx;
  }

  // Its own parts must give it back, or we have misunderstood it.
  void learn_from_whole(std::string_view ptx) {
    Places all(groups_.size());
    std::iota(all.begin(), all.end(), 0);
    std::map<size_t, PtxPart> parts = divide_ptx(ptx, module_, groups_, all);
    if (splice_ptx(parts, module_, groups_) != ptx) throw CannotSplice("parts that do not add up");
    keep(std::move(parts));
  }

 private:
  // The second is for a part that holds the module id.
  std::array<Digest, 2> keys_of(size_t group) const {
    Action action = whole_;
    action.inputs[0].second = make_file("", groups_[group].digest);
    Key key = action.key().add("the part", group == 0 ? "variables" : "kernels");
    return {key.digest(), key.add("the module id", module_id()).digest()};
  }

  std::string_view module_id() const {
    return whole_.copied_input.empty() ? "" : std::string_view(whole_.inputs[1].second->bytes);
  }

  void recall(size_t group) {
    const auto [plain, with_id] = keys_of(group);
    Store& store = compilation_.executor.store();
    std::optional<std::string> entry = store.get_shared(plain);
    if (!entry) entry = store.get_shared(with_id);
    const std::scoped_lock lock(mutex_);
    if (entry) parts_[group] = decode_part(*entry);
  }

  void keep(std::map<size_t, PtxPart> parts) {
    const bool is_sound = !any_changed_since(whole_.program.files, whole_.program.read_at);
    for (const auto& [group, part] : parts) {
      const std::string entry = encode_part(part);
      const auto names_module_id = [&](formats::IrId id) {
        return !module_.globals[id].is_function && contains(module_.globals[id].name, module_id());
      };
      // A kept variable's name is in the part only as a digest.
      const bool holds_id =
          !module_id().empty() && (search(entry, module_id()) ||
                                   std::ranges::any_of(groups_[group].globals, names_module_id));
      if (is_sound)
        compilation_.executor.store().put_shared(keys_of(group)[holds_id ? 1 : 0], entry);
    }
    const std::scoped_lock lock(mutex_);
    for (auto& [group, part] : parts) parts_[group] = std::move(part);
  }

  // Heaviest first, each to the lightest piece. Every piece has the first group.
  std::vector<Places> deal(Places missing) const {
    if (missing.empty()) return {};
    std::erase(missing, 0);
    const uint64_t total = weight_of(missing);
    size_t count =
        std::min(compilation_.jobs_for_each(toolkit::Tool::cicc), total / lightest_piece);
    if (count > 1 && compilation_.executor.store().get(refusal_key(whole_))) count = 1;
    // So that there is a splice to verify.
    if (compilation_.job.mode == Mode::verify) count = std::max<size_t>(count, 2);
    count = std::max<size_t>(std::min(count, missing.size()), 1);

    std::vector<Places> pieces(count, {0});
    std::vector<uint64_t> weights(count);
    std::ranges::stable_sort(missing, std::greater(), [&](size_t i) { return groups_[i].weight; });
    for (const size_t group : missing) {
      const auto lightest = std::ranges::min_element(weights);
      *lightest += groups_[group].weight + 1;
      pieces[lightest - weights.begin()].push_back(group);
    }
    if (count == 1 || compilation_.job.mode == Mode::verify) return pieces;
    uint64_t repeated = 0;
    for (const Places& piece : pieces)
      repeated += weight_of(find_companions(module_, groups_, piece));
    missing.push_back(0);
    return repeated * 100 <= total * most_percent_repeated ? pieces : std::vector<Places>{missing};
  }

  uint64_t weight_of(const Places& places) const {
    uint64_t weight = 0;
    for (const size_t group : places) weight += groups_[group].weight;
    return weight;
  }

  void optimise(const Places& wanted) {
    Places live = find_companions(module_, groups_, wanted);
    append(live, wanted);
    std::ranges::sort(live);
    std::string bitcode = whole_.inputs[0].second->bytes;
    for (size_t group = 1; group < groups_.size(); ++group)
      if (!std::ranges::binary_search(live, group))
        for (const formats::IrId kernel : groups_[group].kernels)
          formats::empty_function(bitcode, module_.globals[kernel].offset,
                                  module_.globals[kernel].code_width);
    Action action = whole_;
    action.inputs[0].second = make_file(std::move(bitcode));
    action.keep = Action::Keep::nothing;
    const ActionResult result = compilation_.run(action);
    if (!result.is_clean() || !result.outputs[0]) throw CannotSplice("for nvcc's messages");
    std::map<size_t, PtxPart> parts = divide_ptx(result.outputs[0]->bytes, module_, groups_, live);
    // A companion had no companions of its own.
    std::erase_if(parts, [&](auto& part) { return std::ranges::count(wanted, part.first) == 0; });
    keep(std::move(parts));
  }

  const Action& whole_;
  const formats::IrModule& module_;
  const Compilation& compilation_;
  const std::vector<KernelGroup> groups_;
  std::mutex mutex_;
  std::map<size_t, PtxPart> parts_;
};

ActionResult splice_or_run_whole(const Action& whole, const formats::IrModule& module,
                                 const Compilation& compilation) {
  std::optional<KernelOptimiser> optimiser;
  try {
    if (std::string ptx = optimiser.emplace(whole, module, compilation).splice(); !ptx.empty())
      return {.outputs = {make_file(std::move(ptx))}};
  } catch (const CannotSplice& reason) {
    count_in_fast_mode(compilation, std::string("optimised whole: ") + reason.what());
  }
  ActionResult result = compilation.run(whole);
  try {
    if (optimiser && result.ok() && !result.is_clean()) throw CannotSplice("it has warnings");
    if (optimiser && result.ok() && result.outputs[0])
      optimiser->learn_from_whole(result.outputs[0]->bytes);
  } catch (const CannotSplice& reason) {
    count_in_fast_mode(compilation, std::string("not kept by kernel: ") + reason.what());
    compilation.executor.store().put(refusal_key(whole), "");
  }
  return result;
}

}  // namespace

ActionResult optimise_by_kernel(const Action& whole, const formats::IrModule& module,
                                const toolkit::Stage& cicc, const Compilation& compilation) {
  if (std::ranges::count(module.globals, true, &formats::IrGlobal::is_kernel) < 2)
    return compilation.run(whole);
  const bool has_lines = toolkit::records_lines(cicc);
  if (has_lines || cicc.has(toolkit::StageOption::relocatable)) {
    count_in_fast_mode(compilation, has_lines ? "optimised whole: line information"
                                              : "optimised whole: relocatable code");
    return compilation.run(whole);
  }
  // `exact` mode must never find a spliced result.
  Action spliced = whole;
  spliced.facts.emplace_back("splicing", "");
  spliced.compose = [&](const Action&) { return splice_or_run_whole(whole, module, compilation); };
  return compilation.run(spliced);
}

}  // namespace cubinet::compile
