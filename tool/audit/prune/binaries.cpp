#include "audit/prune/binaries.h"

#include "audit/codes.h"
#include "audit/judge/per_pool.h"
#include "audit/judge/unused.h"
#include "audit/read/input_diagnostics.h"
#include "audit/rewrite/proof.h"
#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

bool is_in_package_of_bundles(const FoundFile& file) {
  const fs::path folder = fs::path(file.trail[0]).parent_path();
  return file.trail.size() == 1 && folder.filename() == "bundles" &&
         is_file(folder.parent_path() / "SHA256SUMS");
}

void write(const formats::Rope& bytes, const MappedFile& input, AtomicFile& output) {
  const formats::Bytes whole = input.bytes();
  bytes.stream([&](std::string_view piece) {
    throw_if_interrupted();
    output.write(piece);
    if (whole.offset_of(piece) < whole.size()) input.release(piece);
  });
  output.close();
}

}  // namespace

Staged stage(const fs::path& path, std::string_view bytes) {
  Staged file = std::make_unique<AtomicFile>(path);
  file->write(bytes);
  file->close();
  return file;
}

std::string reason_to_leave(const FoundFile& file, const PruneRequest& request) {
  if (is_nvidias(file) && !request.includes_nvidia) return "it is NVIDIA's";
  if (file.host.is_windows) return "it is a Windows binary";
  if (file.trail.size() > (file.trail[0].ends_with(".whl") ? 2 : 1)) return "it is in an archive";
  for (const Flaw& flaw : file.flaws)
    if (flaw.code == code::manifest_mismatch || file.modules.empty()) return flaw.clause;
  if (file.kind == FileKind::bundle && !file.named) {
    if (is_per_pool_file(file)) return "it is one of a bundle's files for single pools";
    if (is_in_package_of_bundles(file)) return "its package has its checksum";
  }
  const bool has_any_in_reach = std::ranges::any_of(
      file.modules, [&](const FoundModule& module) { return is_in_reach(module, file); });
  return has_any_in_reach ? "" : "its device code is not in a `.nv_fatbin` section";
}

BinaryPruner::BinaryPruner(const PruneRequest& request, const fleet::Fleet& fleet,
                           Assembler* assembler, std::vector<Diagnostic>& diagnostics)
    : request_(request),
      fitting_{fleet, request.keep_ptx, request.may_recompress && can_use_zstd(fleet)},
      assembler_(request.dry_run ? nullptr : assembler),
      diagnostics_(diagnostics) {}

bool BinaryPruner::accepts(const FoundFile& file) {
  const std::string reason = reason_to_leave(file, request_);
  if (!reason.empty()) leave(file, reason);
  return reason.empty();
}

void BinaryPruner::leave(const FoundFile& file, std::string reason) {
  account_.push_back({.file = &file, .reason = std::move(reason), .size = file.size});
}

Staged BinaryPruner::prune(const FoundFile& file, const fs::path& source,
                           const fs::path& destination) try {
  progress_.show("Pruning " + file.base_name());
  return rewrite_and_prove(file, MappedFile(source), destination);
} catch (const formats::UnknownFormat& error) {
  leave(file, error.what());
  return nullptr;
} catch (const formats::FormatError& error) {
  throw Error(diagnose(file, {code::damaged_input, error.what()}));
} catch (const Immovable& error) {
  throw as_finding({.code = code::cannot_assemble,
                    .problem = fmt::format("`{}` cannot grow to hold the new cubins: {}",
                                           file.base_name(), error.what()),
                    .location = file.path(),
                    .helps = {"assemble for fewer pools at a time, as with `--per-pool`",
                              "`--exclude GLOB` leaves the file as it is"}});
} catch (const Disproved& error) {
  throw as_finding(
      {.code = code::disproved,
       .problem = fmt::format("the pruned `{}` failed its check, so it was not written: {}",
                              file.base_name(), error.what()),
       .location = file.path(),
       .helps = {"please report this; `--exclude GLOB` leaves the file as it is"}});
}

Staged BinaryPruner::rewrite_and_prove(const FoundFile& file, const MappedFile& input,
                                       const fs::path& destination) {
  Fitting fitting = fitting_;
  // `check` takes an installed package's stubs to be deliberate.
  fitting.finds_stubs = !file.is_third_party();
  if (assembler_)
    fitting.assemble = [&](const formats::FatbinEntry& ptx, int sm) {
      return assembler_->assemble(ptx, sm, file);
    };
  const Rewrite result = rewrite(Contents::of(input), fitting);

  Staged staged;
  if (result.method != Method::unchanged && !request_.dry_run) {
    staged = std::make_unique<AtomicFile>(destination);
    write(result.bytes, input, *staged);
    prove(Contents::of(input), Contents::of(MappedFile(staged->temporary_path())), result, fitting);
  }
  account_.push_back(
      {&file, result.method, result.reason, result.bytes.size(), result.zeroed, result.tally});
  return staged;
}

}  // namespace cubinet::audit
