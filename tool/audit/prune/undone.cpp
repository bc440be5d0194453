#include "audit/prune/undone.h"

#include <algorithm>

#include "audit/codes.h"
#include "bundle/codes.h"
#include "formats/demangle.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr size_t most_named = 5;
constexpr size_t longest_name = 80;

bool is_spared(const PrunedBinary& binary, const PruneRequest& request) {
  return is_nvidias(*binary.file) && !request.includes_nvidia;
}

size_t count_jit(const FoundFile& file, const fleet::Fleet& fleet) {
  std::set<int> sms;
  for (const fleet::Pool& pool : fleet.pools) sms.insert(pool.sm);
  size_t count = 0;
  for (const FoundModule& module : file.modules)
    if (module.section != "__nv_relfatbin")
      count += std::ranges::count_if(sms, [&](int sm) { return serves_only_by_jit(module, sm); });
  return count;
}

void warn_of_unserved_pools(const PrunedOutput& output, const fleet::Fleet& fleet,
                            std::vector<Diagnostic>& remarks) {
  for (const fleet::Pool& pool : fleet.pools) {
    const auto serves = [&](const PrunedBinary& binary) {
      return binary.file->modules.empty() ||
             std::ranges::any_of(binary.file->modules, [&](const FoundModule& module) {
               return !module.link_input && may_serve(module, pool.sm);
             });
    };
    if (!output.binaries.empty() && std::ranges::none_of(output.binaries, serves))
      remarks.push_back(as_warning({.code = code::nothing_kept,
                                    .problem = "the input has no image for " + describe(pool),
                                    .location = pool.location,
                                    .helps = {"`cubinet check` says why"}}));
  }
}

void warn_of_jit(const PrunedOutput& output, const fleet::Fleet& fleet,
                 std::vector<Diagnostic>& remarks) {
  std::vector<std::string> names;
  for (const PrunedBinary& binary : output.binaries)
    if (count_jit(*binary.file, fleet) > binary.tally.assembled)
      names.push_back('`' + binary.file->base_name() + '`');
  if (!names.empty())
    remarks.push_back(as_warning(
        {.code = code::cannot_assemble,
         .problem = "the driver must still compile code of " + list_in_words(names, most_named),
         .notes = {"only the PTX of an ordinary fatbin is assembled, in a file that is not left "
                   "alone"}}));
}

void warn_of_stubs(const PrunedBinary& binary, const fleet::Fleet& fleet,
                   std::vector<Diagnostic>& remarks) {
  std::set<std::string> gpus;
  std::set<std::string> names;
  for (const auto& [sm, symbol] : binary.tally.hidden_stubs) {
    gpus.insert(describe(*std::ranges::find(fleet.pools, sm, &fleet::Pool::sm)));
    names.insert('`' + formats::qualified_name(symbol).substr(0, longest_name) + '`');
  }
  if (!names.empty())
    remarks.push_back(as_warning(
        {.code = code::stub_kernels,
         .problem = fmt::format(
             "`{}` has kernels that do nothing on {}, which `check` may miss once it is pruned",
             binary.file->base_name(), list_in_words({gpus.begin(), gpus.end()}, most_named)),
         .location = binary.file->path(),
         .notes = {"kernels: " + list_in_words({names.begin(), names.end()}, 3)},
         .helps = {"run `cubinet check` on the input, which tells whether they look deliberate"}}));
}

}  // namespace

bool is_worth_listing(const PrunedBinary& binary, const fleet::Fleet& fleet,
                      const PruneRequest& request) {
  if (binary.method != Method::unchanged || binary.file->named) return true;
  if (is_spared(binary, request) || binary.reason.empty()) return false;
  UnusedCode unused;
  unused.add(*binary.file, fleet, request.keep_ptx);
  return binary.file->modules.empty() || unused.unused() != 0;
}

std::vector<Diagnostic> remarks_on(const PrunedOutput& output, const fleet::Fleet& fleet,
                                   const PruneRequest& request) {
  std::vector<Diagnostic> remarks;
  warn_of_unserved_pools(output, fleet, remarks);
  if (request.assembles && !request.dry_run) warn_of_jit(output, fleet, remarks);

  UnusedCode spared;
  size_t spared_files = 0;
  bool has_change = false;
  for (const PrunedBinary& binary : output.binaries) {
    has_change |= binary.method != Method::unchanged;
    warn_of_stubs(binary, fleet, remarks);
    if (!is_spared(binary, request)) continue;
    spared.add(*binary.file, fleet, request.keep_ptx);
    ++spared_files;
  }
  if (spared_files != 0)
    remarks.push_back(as_note(
        {.code = code::nvidias_left_alone,
         .problem = fmt::format("left {} of NVIDIA's alone, where pruning would save {}",
                                count_of(spared_files, "file"), format_bytes(spared.nvidias)),
         .notes = {"NVIDIA's licence lets its libraries be passed on only unmodified"},
         .helps = {"`--include-nvidia` prunes them too"}}));
  if (!has_change && !(request.assembles && request.dry_run))
    remarks.push_back(
        as_warning({.code = code::left_alone,
                    .problem = fmt::format(
                        "nothing in `{}` can be pruned for {}", request.input,
                        fleet.pools.size() == 1 ? describe(fleet.pools[0]) : "this fleet")}));
  return remarks;
}

}  // namespace cubinet::audit
