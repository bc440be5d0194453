#include "audit/prune/prune.h"

#include <algorithm>

#include "audit/prune/destinations.h"
#include "audit/prune/exclusions.h"
#include "audit/prune/records.h"
#include "audit/prune/undone.h"
#include "audit/prune/wheel.h"
#include "audit/read/input_diagnostics.h"
#include "audit/read/inputs.h"
#include "formats/ar.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// What one file on disk holds: itself, or the members of an archive.
using FilesByPath = std::map<std::string, std::vector<const FoundFile*>>;

Inventory read_input(const PruneRequest& request) {
  const struct stat status = status_of_file(request.input);
  if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
    misuse(fmt::format("`{}` is neither a file nor a folder", request.input),
           "save it to a file first");
  Inventory inventory = read_inventory({request.input}, {.excluded = {unfinished_outputs}});
  require_cuda_code(inventory);
  if (S_ISREG(status.st_mode) && formats::is_thin_ar(MappedFile(request.input).bytes()))
    misuse(fmt::format("`{}` is a thin archive, which only names its objects", request.input),
           "prune the objects, or their folder");

  const auto is_member = [](const FoundFile& file) { return file.trail.size() > 1; };
  if (S_ISREG(status.st_mode) && request.input.extension() != ".whl" &&
      !inventory.has_fatal_flaw() && std::ranges::all_of(inventory.files, is_member))
    misuse(
        fmt::format("`{}` is an archive, but neither a wheel nor a static library", request.input),
        "unpack it, and prune the folder");
  return inventory;
}

// Throws Error for damage in any file that is not excluded.
LeftAlone files_to_leave(const Inventory& inventory, const std::set<const FoundFile*>& excluded,
                         const PruneRequest& request) {
  LeftAlone left;
  std::vector<Diagnostic> faults;
  for (const FoundFile& file : inventory.files) {
    for (const Flaw& flaw : file.flaws)
      if (flaw.is_fatal() && !excluded.contains(&file)) faults.push_back(diagnose(file, flaw));
    if (excluded.contains(&file))
      left[&file] = "it is excluded";
    else if (is_nvidias(file) && !request.includes_nvidia)
      left[&file] = "it is NVIDIA's";
    else if (std::string reason = why_out_of_reach(file); !reason.empty())
      left[&file] = std::move(reason);
  }
  if (!faults.empty()) throw Error(std::move(faults));
  return left;
}

Staged prune_file(const fs::path& path, const std::vector<const FoundFile*>& files,
                  BinaryPruner& pruner, const fs::path& destination) {
  if (files[0]->trail.size() > 1 && path.extension() == ".whl")
    return prune_wheel(path, files, pruner, destination);
  Staged staged;
  for (const FoundFile* file : files)
    if (pruner.accepts(*file)) staged = pruner.prune(*file, path, destination);
  return staged;
}

Staged stage_copy(const fs::path& path, const fs::path& destination) {
  Staged staged = std::make_unique<AtomicFile>(destination);
  const InputFile file(path);
  file.stream(file.size(), [&](std::string_view piece) { staged->write(piece); });
  return staged;
}

// These two return the size of the input and of the output.
std::pair<uint64_t, uint64_t> prune_named_file(const fs::path& input, const FilesByPath& files,
                                               BinaryPruner& pruner, const fs::path& output) {
  const struct stat status = status_of_file(input);
  Staged staged = prune_file(input, files.begin()->second, pruner, output.empty() ? input : output);
  if (!staged && !output.empty()) staged = stage_copy(input, output);
  if (!staged) return {status.st_size, status.st_size};
  if (output.empty())
    copy_attributes(real_path(input), status, staged->temporary_path());
  else
    fs::permissions(staged->temporary_path(), fs::status(input).permissions() & fs::perms::all);
  staged->commit();
  return {status.st_size, fs::file_size(staged->path())};
}

std::pair<uint64_t, uint64_t> prune_folder(const fs::path& input, const FilesByPath& files,
                                           BinaryPruner& pruner, const fs::path& output) {
  Folder folder(input, output);
  const uint64_t size_before = folder.size();
  bool has_changed = false;
  for (const auto& [path, found] : files) {
    const std::optional<fs::path> destination = folder.destination_of(path);
    if (!destination) {
      for (const FoundFile* file : found) pruner.leave(*file, std::string(beyond_a_link));
    } else if (Staged staged = prune_file(path, found, pruner, *destination)) {
      folder.replace(path, std::move(staged));
      has_changed = true;
    }
  }
  if (has_changed) update_records(folder);
  const uint64_t size_after = folder.size();
  folder.commit();
  return {size_before, size_after};
}

std::optional<uint64_t> predicted_size(uint64_t size, const std::vector<PrunedBinary>& binaries) {
  for (const PrunedBinary& binary : binaries) {
    if (binary.method != Method::unchanged && binary.file->trail.size() > 1) return std::nullopt;
    size += binary.size - binary.file->size;
  }
  return size;
}

}  // namespace

Pruning prune(const PruneRequest& request) {
  const std::vector<Destination> destinations = choose_destinations(request);
  Pruning pruning{read_input(request)};
  const std::set<const FoundFile*> excluded = find_excluded(pruning.inventory, request);
  const LeftAlone left_alone = files_to_leave(pruning.inventory, excluded, request);
  FilesByPath files;
  for (const FoundFile& file : pruning.inventory.files) files[file.trail[0]].push_back(&file);

  std::optional<Assembler> assembler;
  if (request.assembles) {
    assembler.emplace(request.nvccs, request.fleet.pools);
    for (const Destination& destination : destinations)
      for (const FoundFile& file : pruning.inventory.files)
        if (!left_alone.contains(&file))
          assembler->plan(file, destination.fleet, pruning.diagnostics);
    assembler->announce(request.dry_run);
  }

  const auto prune_input = fs::is_directory(request.input) ? prune_folder : prune_named_file;
  for (const auto& [path, fleet] : destinations) {
    BinaryPruner pruner(request, left_alone, fleet, assembler ? &*assembler : nullptr,
                        pruning.diagnostics);
    PrunedOutput output{
        .path = path.empty() ? request.input : path,
        .pools = transformed(fleet.pools, &fleet::Pool::name),
        .packages = unused_by_package(pruning.inventory, fleet, request.keep_ptx, excluded)};
    std::tie(pruning.input_size, output.size) =
        prune_input(request.input, files, pruner, request.dry_run ? "" : path);
    output.binaries = pruner.take_account();
    if (request.dry_run) output.size = predicted_size(pruning.input_size, output.binaries);
    append(pruning.diagnostics, remarks_on(output, fleet, request));
    std::erase_if(output.binaries, [&, &fleet = fleet](const PrunedBinary& binary) {
      return !is_worth_listing(binary, fleet, request);
    });
    pruning.outputs.push_back(std::move(output));
  }
  return pruning;
}

}  // namespace cubinet::audit
