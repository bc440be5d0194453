#include "audit/judge/acceptance.h"

#include <fnmatch.h>

#include <algorithm>

#include "audit/codes.h"
#include "audit/judge/stable_names.h"
#include "formats/demangle.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

bool matches(const FoundKernel& kernel, const std::vector<std::string>& globs) {
  if (globs.empty()) return false;
  const std::string name = formats::qualified_name(kernel.symbol);
  for (const std::string& form : {name, name.substr(0, name.find('<')), kernel.symbol})
    for (const std::string& glob : globs)
      if (fnmatch(glob.c_str(), form.c_str(), 0) == 0) return true;
  return false;
}

// Whether a gap looks guarded is a guess, which other files and other releases may make otherwise.
std::string with_other_guess(const std::string& code) {
  for (const auto& [a, b] : {std::pair(code::no_usable_image, code::other_generation),
                             std::pair(code::stub_kernels, code::guarded_stubs)})
    if (code == to_string(a) || code == to_string(b))
      return to_string(code == to_string(a) ? b : a);
  return code;
}

std::string entry_of(const AffectedKernel& affected) {
  return affected.kernel ? Baseline::kernel_entry(affected.kernel->symbol)
                         : "(modules whose kernels cannot be read)";
}

}  // namespace

Acceptance::Acceptance(const Inventory& inventory, const CheckPolicy& policy) : policy_(policy) {
  // A baseline that was written for more files may know this one by a longer name.
  for (auto& [file, names] : stable_names(inventory)) {
    for (std::string& name : names) name = printable(name);
    const auto known = std::ranges::find_if(
        names, [&](const std::string& name) { return policy.baseline.mentions(name); });
    names_[file] = known == names.end() ? names[0] : *known;
  }
}

bool Acceptance::has(const Baseline::Scope& scope, const std::string& entry) {
  Baseline::Scope listed = scope;
  if (!policy_.baseline.contains(listed, entry)) listed.code = with_other_guess(scope.code);
  if (!policy_.baseline.contains(listed, entry)) return false;
  used_.add(listed, entry);
  return true;
}

bool Acceptance::record(const Baseline::Scope& scope, const std::string& entry) {
  if (!policy_.tracks_baseline) return false;
  new_baseline_.add(scope, entry);
  return has(scope, entry);
}

bool Acceptance::take_accepted(Finding& finding, View view, PoolResult& pool) {
  const FoundFile& file = *finding.file;
  Baseline::Scope scope{to_string(finding.code), names_.at(&file),
                        fmt::format("sm_{}", pool.pool.sm)};
  if (finding.code == code::driver_obstacle || finding.code == code::image_requirement)
    scope.gpu += fmt::format("@{}", pool.pool.driver.branch);

  const auto take_if = [&](const auto& is_accepted) {
    std::erase_if(finding.kernels, [&](const AffectedKernel& affected) {
      const bool accepted = is_accepted(affected);
      pool.has_accepted |= accepted;
      if (accepted && affected.kernel) pool.accepted.insert(affected.kernel->symbol);
      return accepted;
    });
    return finding.kernels.empty() && finding.obstacle == nullptr;
  };
  if (take_if([&](const AffectedKernel& affected) {
        return affected.kernel && matches(*affected.kernel, policy_.accepted_kernels);
      }))
    return true;
  if (!policy_.tracks_baseline) return false;

  if (view == View::consumer && file.is_third_party()) {
    const std::string entry =
        fmt::format("{} {}", printable(stable_file_name(file)), *finding.verdict);
    if (record({scope.code, "package " + printable(file.package->name), scope.gpu}, entry)) {
      take_if([](const AffectedKernel& /*affected*/) { return true; });
      return true;
    }
    // A baseline from the strict view lists its kernels.
    if (!policy_.baseline.mentions(scope.file)) return false;
    if (finding.obstacle) return has(scope, printable(finding.obstacle->clause));
    return take_if([&](const AffectedKernel& affected) { return has(scope, entry_of(affected)); });
  }
  if (finding.obstacle) return record(scope, printable(finding.obstacle->clause));
  return take_if([&](const AffectedKernel& affected) { return record(scope, entry_of(affected)); });
}

bool Acceptance::accepts_unknown_format(const FoundFile& file) {
  return record({to_string(code::unknown_format), names_.at(&file)}, "(the file)");
}

bool Acceptance::accepts(const ExportConflict& conflict) {
  const Baseline::Scope scope{to_string(code::exported_twice), names_.at(conflict.files[0])};
  const auto accepted = std::ranges::count_if(conflict.symbols, [&](std::string_view symbol) {
    return policy_.tracks_baseline && record(scope, Baseline::kernel_entry(symbol));
  });
  return std::cmp_equal(accepted, conflict.symbols.size());
}

}  // namespace cubinet::audit
