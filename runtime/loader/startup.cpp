#include "loader/startup.h"

#include <algorithm>
#include <utility>

#include "core/bundle.h"
#include "core/declaration.h"
#include "loader/diagnosis.h"
#include "loader/log.h"
#include "loader/machine.h"
#include "loader/prediction.h"
#include "loader/process_notes.h"

namespace cubinet::loader {
namespace {

constexpr std::string_view unreadable = "a manifest is damaged, or from a later cubinet";

// A module of a bundle, a declared source, or all the other sources of a target.
struct Part {
  Module module;  // has no variant if its note cannot be read
  std::string owner;
  bool in_bundle = false;
  uint32_t flags = 0;
  bool as_declared = true;
  bool asked_about = false;

  bool is_built() const { return module.variants.empty() || !module.variants[0].images.empty(); }
  bool has(uint32_t flag) const { return (flags & flag) != 0; }
  std::string_view kind() const { return in_bundle ? "bundle" : "target"; }
  std::string label() const {
    if (module.variants.empty()) return "code in this process";
    const std::string whole = join({kind(), " `", owner, "`"});
    return module.name.empty() ? whole : join({"`", module.name, "` of ", whole});
  }
};

bool add_parts(const ProcessNote& note, std::vector<Part>& parts) {
  if (note.type == bundle_format::note_type) {
    try {
      Manifest manifest =
          read_bundle_head(std::string_view(note.descriptor).substr(bundle_format::note_head_at))
              .manifest;
      for (Module& module : manifest.modules)
        if (has_kernels(module)) parts.push_back({std::move(module), manifest.name, true});
      return true;
    } catch (const BundleError&) {
      return false;
    }
  }
  if (note.type != declaration_format::note_type) return false;
  auto declaration = read_declaration(note.descriptor);
  if (!declaration) return false;
  for (Module& module : declaration->manifest.modules) {
    const bool as_declared = module.variants[0].images.size() == note.images;
    parts.push_back(
        {std::move(module), declaration->manifest.name, false, declaration->flags, as_declared});
  }
  return true;
}

std::vector<Part> find_parts() {
  std::vector<Part> parts;
  for (const ProcessNote& note : find_process_notes())
    if (!add_parts(note, parts)) parts.push_back({});
  return parts;
}

// Why the manifest does not decide, or empty.
std::string_view doubt_about(const Part& part, const std::vector<Candidate>& ranked,
                             const Device& device) {
  if (part.module.variants.empty()) return unreadable;
  if (!part.is_built()) return {};
  if (!part.as_declared) return "its images are not those that were planned";
  if (!part.has(declaration_format::relocatable)) return {};
  if (verdict_of(ranked) == Verdict::native && part.has(declaration_format::own_link)) return {};
  const auto might_link = [&](const Candidate& candidate) {
    const ImageTraits& input = candidate.image->traits;
    return meets(device.sm, input.target) &&
           judge({{ImageKind::cubin, device.sm}, input.toolkit}, device).fit != Fit::no;
  };
  return std::ranges::any_of(ranked, might_link) ? "it depends on how the device link was made"
                                                 : "";
}

// One GPU against any number of parts.
class GpuCheck {
 public:
  explicit GpuCheck(const LocalGpu& gpu) : gpu_(gpu) {}

  void add(const Part& part);
  // Appends to `account`. `subject` names all the parts.
  Verdict report(std::string_view subject, std::string& account) const;
  cubinet_status status() const { return may_run(sum_.total()) ? CUBINET_OK : cause_.status; }
  bool has_only_gaps() const { return !sum_.any_fails() && !sum_.any_may_run(); }

 private:
  void add_failure(const Part& part, const std::vector<Candidate>& ranked);

  const LocalGpu& gpu_;
  VerdictSum sum_;
  Cause cause_;
  std::string notes_;
};

void GpuCheck::add(const Part& part) {
  const Device& device = gpu_.device;
  const std::vector<Candidate> ranked = rank_images(part.module, device);
  const std::string label = part.label();
  Verdict verdict = verdict_of(ranked);
  if (verdict == Verdict::fails && is_declared_gap(part.module, device.sm)) {
    const std::optional<Target>& requirement = part.module.variants[0].requirement;
    add_line(notes_, "note",
             {label, " is left out on purpose", requirement ? ": it requires " : "",
              requirement ? to_string(*requirement) : ""});
    return;
  }
  if (const std::string_view doubt = doubt_about(part, ranked, device); !doubt.empty()) {
    verdict = Verdict::unknown;
    add_line(notes_, "note", {label, ": ", doubt});
  } else if (verdict == Verdict::fails) {
    add_failure(part, ranked);
  } else if (verdict != Verdict::native) {
    add_line(notes_, "note", {label, ": ", explain(ranked[0], device)});
  }
  sum_.add(verdict);
}

void GpuCheck::add_failure(const Part& part, const std::vector<Candidate>& ranked) {
  const std::string label = part.label();
  Cause cause;
  if (ranked.empty()) add_line(notes_, "note", {label, " was not built: no pool could use it"});
  for (const Candidate& candidate : ranked) {
    add_line(notes_, "note", {label, ": ", explain(candidate, gpu_.device)});
    if (cause.help.empty()) cause = cause_of(candidate, gpu_.device, part.kind());
  }
  if (cause.help.empty()) cause.help = build_for(gpu_.device, part.kind());
  if (!sum_.any_fails()) cause_ = std::move(cause);
}

Verdict GpuCheck::report(std::string_view subject, std::string& account) const {
  const Verdict verdict = sum_.total();
  const char* verb = verdict == Verdict::unknown ? " may or may not run " : " can run ";
  if (sum_.any_fails()) verb = may_run(verdict) ? " can run only part of " : " cannot run ";
  if (has_only_gaps()) verb = " is not meant to run ";
  account.append(join({gpu_.label, " with ", describe(gpu_.device.driver), verb, subject}));
  account.append(notes_);
  if (sum_.any_fails()) add_line(account, "help", {cause_.help});
  return verdict;
}

Answer unknown(std::string_view why) { return {.account = {CUBINET_OK, join({why})}}; }

bool predates_the_loader(const Part& part) {
  return !part.module.variants.empty() && part.is_built() &&
         part.module.variants[0].images[0].traits.toolkit < oldest_cuda;
}

// With every GPU to choose from, the best decides, and all are in the account.
Answer judge_parts(const std::vector<Part>& parts, std::string_view subject, int device,
                   bool gap_fails) {
  std::optional<Machine> machine;
  try {
    machine.emplace();
  } catch (const Failure& failure) {
    if (failure.status != CUBINET_ERROR_DRIVER_TOO_OLD ||
        std::ranges::none_of(parts, predates_the_loader))
      throw;
    return unknown("the driver is too old to ask, but may run code from before CUDA 12");
  }
  const std::vector<LocalGpu>& gpus = machine->gpus();
  check_device_ordinal(device, gpus.size());

  Answer best{CUBINET_VERDICT_MAX_ENUM};
  std::string& accounts = best.account.message;
  for (int i = 0; i < std::ssize(gpus); ++i) {
    if (device != CUBINET_ANY_DEVICE && device != i) continue;
    GpuCheck check(gpus[i]);
    for (const Part& part : parts)
      if (part.asked_about) check.add(part);
    if (!accounts.empty()) accounts += '\n';
    cubinet_verdict verdict = to_public(check.report(subject, accounts));
    const bool is_gap = gap_fails && check.has_only_gaps();
    if (is_gap) verdict = CUBINET_VERDICT_FAILS;
    if (verdict >= best.verdict) continue;
    best.verdict = verdict;
    best.account.status = is_gap ? CUBINET_ERROR_DECLARED_GAP : check.status();
  }
  return best;
}

// Best last: a whole name wins over the end of a longer one.
enum class Match { none, end, whole };

Match match(const Part& part, const char* target, std::string_view source) {
  const std::string_view name = part.module.name;
  if (part.in_bundle || source.empty() || !name.ends_with(source)) return Match::none;
  if (target != nullptr && part.owner != target) return Match::none;
  if (name.size() == source.size()) return Match::whole;
  return name[name.size() - source.size() - 1] == '/' ? Match::end : Match::none;
}

}  // namespace

Answer check_process(int device) {
  std::vector<Part> parts = find_parts();
  bool any = false;
  // The host knows from its macro that a source was not built.
  for (Part& part : parts) {
    part.asked_about = part.is_built();
    any |= part.asked_about;
  }
  if (!any) return unknown("no code in this process has a manifest from cubinet");
  Answer answer = judge_parts(parts, "this program's CUDA code", device, /*gap_fails=*/false);
  if (answer.verdict == CUBINET_VERDICT_PARTIAL)
    write_log(CUBINET_LOG_WARNING, answer.account.message);
  return answer;
}

Answer check_source(const char* target, std::string_view source, int device) {
  std::vector<Part> parts = find_parts();
  Match best = Match::none;
  bool any_unreadable = false;
  for (const Part& part : parts) {
    best = std::max(best, match(part, target, source));
    any_unreadable |= part.module.variants.empty();
  }
  if (best == Match::none && any_unreadable) return unknown(unreadable);
  if (best == Match::none)
    fail(CUBINET_ERROR_NOT_FOUND, {"no code in this process is declared as `", source, "`"},
         {"name a file of cubinet_sources, whose object the program links or has loaded"});

  std::string label;
  for (Part& part : parts) {
    if (match(part, target, source) != best) continue;
    part.asked_about = true;
    std::string own = part.label();
    if (!label.empty() && own != label)
      fail(CUBINET_ERROR_AMBIGUOUS, {"`", source, "` could be ", label, " or ", own},
           {"give the target, and the file as cubinet_sources has it"});
    label.swap(own);
  }
  return judge_parts(parts, label, device, /*gap_fails=*/true);
}

}  // namespace cubinet::loader
