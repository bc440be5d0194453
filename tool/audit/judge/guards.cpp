#include "audit/judge/guards.h"

#include <algorithm>

#include "audit/judge/declarations.h"
#include "core/gpu.h"

namespace cubinet::audit {
namespace {

// Blackwell is one generation with three major versions, and Ada shares Ampere's.
bool are_one_generation(int a, int b) {
  const Generation* first = find_generation(a);
  const Generation* second = find_generation(b);
  return a / 10 == b / 10 || (first != nullptr && second != nullptr && first->name == second->name);
}

bool is_for_particular_gpus(const FoundModule& module) {
  const auto is_alike = [&](const FoundImage& image) {
    return are_one_generation(image.traits.target.sm, module.images[0].traits.target.sm);
  };
  const auto is_specific = [](const FoundImage& image) {
    return image.traits.target.suffix != Suffix::none;
  };
  return std::ranges::all_of(module.images, is_alike) ||
         std::ranges::all_of(module.images, is_specific);
}

// Code that ends with GPUs that drivers have dropped has been replaced by something newer.
bool is_relic(const FoundModule& module) {
  return std::ranges::all_of(module.images, [](const FoundImage& image) {
    const Generation* generation = find_generation(image.traits.target.sm);
    return generation != nullptr && generation->last_branch != 0;
  });
}

// Such code may well need what only those GPUs have.
bool is_for_newer_gpus(const FoundModule& module, int sm) {
  return std::ranges::all_of(module.images,
                             [&](const FoundImage& image) { return image.traits.target.sm > sm; });
}

// Whether a Tegra's cubin runs on other GPUs is not known, but nobody ships one for them.
bool is_for_tegra(const Choice& choice, int sm) {
  const Generation* generation = find_generation(sm);
  return choice.judgement.reason == Reason::tegra && (generation == nullptr || !generation->tegra);
}

bool may_be_guessed_at(const Choice& choice, const FoundFile& file) {
  const FoundModule& module = *choice.module;
  return !module.images.empty() && !module.manifest && !is_planned(module, file);
}

// As cuFFT keeps thousands of kernels, of which it needs a few for each plan.
bool is_kept_for_a_compiler(const Choice& choice) {
  const FoundModule& module = *choice.module;
  return !module.is_registered() && !module.manifest &&
         std::ranges::none_of(module.images,
                              [](const FoundImage& image) { return image.is(ImageKind::cubin); });
}

bool awaits_link(const Choice& choice) {
  return choice.judgement == Judgement{Fit::unknown, Reason::not_loadable} &&
         !choice.module->link_input;
}

size_t working_kernels(const Choice& choice) {
  if (!choice.image->opened) return std::max<size_t>(choice.kernels.size(), 1);
  return std::ranges::count_if(choice.image->kernels,
                               [](const KernelCopy& copy) { return copy.body >= Body::unclear; });
}

// NVIDIA's libraries load an empty kernel to see what the driver does.
bool is_probe(const Choice& choice) {
  return choice.verdict == Verdict::jit && choice.stubs.empty() && working_kernels(choice) == 0;
}

// A file's kernels, by how they fare. Those that only the driver keeps out count as served.
struct Shares {
  size_t machine_code = 0;  // that is for the GPU, and does work
  size_t ptx = 0;
  size_t general = 0;         // among both: of modules that are built for several generations
  size_t skipping = 0;        // of such modules that leave the GPU out, yet serve an older one
  size_t only_for_newer = 0;  // of such modules that do not
  size_t all = 0;

  void add(const Choice& choice, int sm) {
    const size_t count = std::max<size_t>(choice.kernels.size(), 1);
    all += count;
    if (!choice.image) return;
    const FoundModule& module = *choice.module;
    const bool is_general = !is_for_particular_gpus(module);
    if (choice.verdict == Verdict::fails && !is_drivers_fault(choice)) {
      if (is_general && !is_relic(module))
        (is_for_newer_gpus(module, sm) ? only_for_newer : skipping) += count;
      return;
    }
    const size_t working = working_kernels(choice);
    (choice.image->needs_jit() ? ptx : machine_code) += working;
    if (is_general) general += working;
  }

  // Machine code is built for a GPU on purpose, but PTX runs on GPUs that its author never saw, so
  // a little of it proves nothing.
  bool serve_the_gpu() const {
    constexpr size_t least_share = 10;  // one in so many
    const size_t served = machine_code + ptx;
    const size_t left_out = skipping + (general == 0 ? only_for_newer : 0);
    return (machine_code != 0 || served * least_share >= all) && served * 2 >= left_out;
  }
};

void mark_plain_cases(const FoundFile& file, std::vector<Choice>& choices) {
  if (std::ranges::none_of(choices, is_usable)) return;
  for (Choice& choice : choices)
    choice.guarded = choice.verdict == Verdict::fails && !is_drivers_fault(choice) &&
                     may_be_guessed_at(choice, file) && is_for_particular_gpus(*choice.module);
}

}  // namespace

bool mark_guarded(const FoundFile& file, View view, int sm, std::vector<Choice>& choices) {
  if (view == View::strict) {
    mark_plain_cases(file, choices);
    return true;
  }
  const bool is_linked = file.kind != FileKind::object && file.kind != FileKind::static_archive;
  if (is_linked) std::erase_if(choices, awaits_link);
  if (file.is_third_party()) std::erase_if(choices, is_probe);
  for (Choice& choice : choices)
    if (is_for_tegra(choice, sm)) choice.verdict = Verdict::fails;

  Shares shares;
  for (const Choice& choice : choices)
    if (!is_kept_for_a_compiler(choice)) shares.add(choice, sm);
  if (shares.machine_code != 0)
    std::erase_if(choices, [](const Choice& choice) {
      return is_kept_for_a_compiler(choice) && choice.verdict == Verdict::jit;
    });
  else
    for (const Choice& choice : choices)
      if (is_kept_for_a_compiler(choice)) shares.add(choice, sm);

  const bool serves = shares.serve_the_gpu();
  // Where the rest has machine code, PTX is a fallback that the file can do without.
  const bool ptx_is_a_fallback = shares.ptx < shares.machine_code;
  bool has_gap = false;
  for (Choice& choice : choices) {
    if (!may_be_guessed_at(choice, file)) continue;
    for (Stub& stub : choice.stubs) stub.guarded = serves && !stub.is_from_older_target;
    choice.is_fallback =
        serves && ptx_is_a_fallback && choice.image != nullptr && choice.image->needs_jit();
    if (choice.verdict != Verdict::fails) continue;
    has_gap = true;
    choice.guarded = serves && (!is_drivers_fault(choice) || choice.is_fallback);
  }
  return serves || !has_gap;
}

}  // namespace cubinet::audit
