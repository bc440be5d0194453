#include "audit/prune/binaries.h"

#include "audit/codes.h"
#include "audit/read/input_diagnostics.h"
#include "audit/rewrite/proof.h"
#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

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

BinaryPruner::BinaryPruner(const PruneRequest& request, const LeftAlone& left_alone,
                           const fleet::Fleet& fleet, Assembler* assembler,
                           std::vector<Diagnostic>& diagnostics)
    : request_(request),
      left_alone_(left_alone),
      fitting_{fleet, request.keep_ptx, request.may_recompress && can_use_zstd(fleet)},
      assembler_(request.dry_run ? nullptr : assembler),
      diagnostics_(diagnostics) {}

bool BinaryPruner::accepts(const FoundFile& file) {
  if (left_alone_.contains(&file)) leave(file, left_alone_.at(&file));
  return !left_alone_.contains(&file);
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
