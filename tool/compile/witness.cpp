#include "compile/witness.h"

#include <algorithm>

#include "compile/fast_mode.h"
#include "compile/relocation.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;

// The front end takes about as long to instantiate and emit one instruction as to parse these.
constexpr size_t tokens_per_instruction = 12;
// Slices are tried if they, with the witness's, promise to cost less than this of the whole runs.
constexpr size_t most_percent_of_cost = 90;

// The first thread to ask makes the value, and the others wait for it or for its exception.
template <typename Key, typename Value, typename Make>
const Value& make_once(std::map<Key, std::shared_future<Value>>& values, const Key& key,
                       std::mutex& mutex, Make make) {
  std::unique_lock lock(mutex);
  const std::shared_future<Value> value =
      values.try_emplace(key, std::async(std::launch::deferred, make)).first->second;
  lock.unlock();
  return value.get();
}

std::string_view name_of(Breadth breadth) { return breadth == Breadth::narrow ? "narrow" : "wide"; }

std::string describe(const Slice& slice, Breadth breadth) {
  const auto share = [&](size_t tokens) {
    return fmt::format("{:.1f}%", 100.0 * static_cast<double>(tokens) /
                                      static_cast<double>(slice.tokens_of_whole));
  };
  std::string text = fmt::format("a {} slice keeps {} of {}", name_of(breadth), share(slice.tokens),
                                 count_of(slice.tokens_of_whole, "token"));
  for (const Slice::Cause& cause : slice.causes)
    text += fmt::format("\n{:>7} for {}{}", share(cause.tokens), cause.what,
                        cause.place.empty() ? "" : " at " + cause.place);
  return text;
}

}  // namespace

Witness::Witness(Stage cicc, std::vector<Stage> others, const Graph& graph,
                 const Compilation& compilation)
    : cicc_(std::move(cicc)),
      others_(std::move(others)),
      graph_(graph),
      compilation_(compilation),
      source_(graph.get(source_of(cicc_))),
      run_(cicc_, graph, compilation) {
  if (others_.empty() || !silence().empty()) return;
  meaning_ = digest_of_meaning(*run_.bitcode->module);
  for (const formats::IrGlobal& global : run_.bitcode->module->globals)
    instructions_ += global.instructions;
  registrations_ = toolkit::read_registrations(run_.stubs);
}

std::string Witness::silence() const {
  if (!run_.bitcode) return "the witness did not compile";
  return run_.order ? "" : "the witness's IR cannot be read";
}

const Witness& Witness::witness_for(const Slice& slice, Breadth breadth) const {
  if (slice.own_code == own_slice(breadth).own_code) return *this;
  return *make_once(deputies_, slice.own_code, mutex_, [&] {
    std::vector<Stage> group;
    for (const Stage& other : others_) {
      try {
        const File source = graph_.get(source_of(other));
        if (source && slice_of(source, breadth).own_code == slice.own_code) group.push_back(other);
      } catch (const CannotSlice&) {  // NOLINT(bugprone-empty-catch): its own step reports that
      }
    }
    if (group.empty()) throw CannotSlice("its own code differs from the witness's");
    // The last, so that it is the same in each build.
    Stage deputy = std::move(group.back());
    group.pop_back();
    return std::make_unique<Witness>(std::move(deputy), std::move(group), graph_, compilation_);
  });
}

std::string Witness::objection_to(Breadth breadth) const {
  const auto has_no_name = [](const toolkit::Registration& it) { return it.address.empty(); };
  if (breadth == Breadth::narrow && std::ranges::any_of(registrations_, has_no_name))
    return "an instance has no name, as for a lambda";
  const Slice& slice = own_slice(breadth);
  const size_t sliced = slice.tokens + tokens_per_instruction * run_.order->instructions();
  const size_t whole = slice.tokens_of_whole + tokens_per_instruction * instructions_;
  return sliced * (others_.size() + 1) * 100 > whole * others_.size() * most_percent_of_cost
             ? "a slice would not pay"
             : "";
}

const Slice& Witness::slice_of(const File& source, Breadth breadth) const {
  return make_once(slices_, {source->digest, breadth}, mutex_,
                   [&] { return cut(source, breadth); });
}

Slice Witness::cut(const File& source, Breadth breadth) const {
  const Stopwatch stopwatch;
  Slice slice = slice_source(source->bytes, registrations_, breadth);
  compilation_.trace(stopwatch, "slice", cicc_.target,
                     source == source_ ? describe(slice, breadth) : "");
  return slice;
}

const Witness::Trial& Witness::trial(Breadth breadth) const {
  return make_once(trials_, breadth, mutex_, [&] { return try_slice(breadth); });
}

Witness::Trial Witness::try_slice(Breadth breadth) const {
  Stage cicc = cicc_;
  take_module_id_as_input(cicc);
  const FrontEndRun run(cicc, graph_, compilation_, &own_slice(breadth));
  const std::vector<std::string_view> messages = lines(run.result.err);
  const auto error =
      std::ranges::find_if(messages, [](auto line) { return contains(line, ": error"); });
  if (error != messages.end())
    compilation_.trace({}, "slice", cicc_.target, fmt::format("it fails with: {}", *error));
  return {judge(run), run.order, messages_in(run.result)};
}

std::string Witness::judge(const FrontEndRun& run) const {
  if (!run.order) return "the witness's slice does not compile";
  if (digest_of_meaning(*run.bitcode->module) != meaning_)
    return "the witness's slice gives other IR";
  if (run.order->kernels() != run_.order->kernels())
    return "the witness's slice reorders the kernels";
  return "";
}

}  // namespace cubinet::compile
