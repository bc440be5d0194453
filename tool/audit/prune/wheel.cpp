#include "audit/prune/wheel.h"

#include <algorithm>

#include "audit/codes.h"
#include "audit/prune/records.h"
#include "audit/read/archives.h"
#include "audit/read/input_diagnostics.h"
#include "formats/zip.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// Other packages' folders may be vendored further down.
bool is_own_metadata(std::string_view member, std::string_view name) {
  const size_t slash = member.find('/');
  return member.substr(0, slash).ends_with(".dist-info") && member.substr(slash + 1) == name;
}

bool is_signature(std::string_view member) {
  return is_own_metadata(member, "RECORD.jws") || is_own_metadata(member, "RECORD.p7s");
}

class WheelPruner {
 public:
  WheelPruner(const fs::path& wheel, BinaryPruner& pruner) : wheel_(wheel), pruner_(pruner) {}

  // Also hashes the others, for the RECORD.
  void prune_members(std::map<std::string, const FoundFile*> files) {
    formats::ZipReader reader(wheel_);
    while (const std::optional<formats::ZipMember> member = reader.next()) {
      const std::string& name = member->name;
      if (name.ends_with('/') || is_signature(name)) continue;
      if (lines_.contains(name))
        throw formats::FormatError(fmt::format("it has two members named `{}`", name));
      if (is_own_metadata(name, "RECORD")) records_.push_back(name);
      order_.push_back(name);
      if (const auto file = files.extract(name)) prune_member(reader, *file.mapped());

      RecordLine line(name);
      if (replaced_.contains(name))
        line.add_file(replaced_.at(name));
      else if (!pruner_.is_dry_run())
        reader.read([&](std::string_view piece) { line.add(piece); });
      lines_[name] = line.text();
    }
    for (const auto& [name, file] : files) pruner_.leave(*file, "its name is not plain UTF-8");
    if (records_.size() != 1)
      throw formats::FormatError("it does not have exactly one `NAME.dist-info/RECORD`");
  }

  Staged write(const fs::path& destination) {
    if (replaced_.empty()) return nullptr;
    write_record();
    Staged staged = std::make_unique<AtomicFile>(destination);
    formats::ZipReader reader(wheel_);
    formats::ZipWriter writer(*staged);
    while (const std::optional<formats::ZipMember> member = reader.next()) {
      if (is_signature(member->name))
        pruner_.warn(
            {.code = code::left_alone,
             .problem = fmt::format("`{}` is left out, as it signs the old RECORD", member->name),
             .location = wheel_});
      else if (replaced_.contains(member->name))
        writer.replace(reader, InputFile(replaced_.at(member->name)));
      else
        writer.copy(reader);
    }
    writer.close();
    staged->close();
    check(staged->temporary_path());
    return staged;
  }

 private:
  fs::path scratch_file() { return scratch_ / std::to_string(scratch_files_++); }

  void prune_member(const formats::ZipReader& reader, const FoundFile& file) {
    AtomicFile copy(scratch_file(), AtomicFile::Durability::quick);
    reader.read([&](std::string_view piece) { copy.write(piece); });
    if (const Staged pruned = pruner_.prune(file, copy.temporary_path(), scratch_file())) {
      pruned->commit();
      replaced_[file.trail[1]] = pruned->path();
    }
  }

  void write_record() {
    std::string text;
    for (const std::string& name : order_)
      text += (name == records_[0] ? RecordLine(name).without_hash() : lines_.at(name)) + '\n';
    write_file(replaced_[records_[0]] = scratch_file(), text, AtomicFile::Durability::quick);
    lines_[records_[0]] = RecordLine(records_[0]).add(text).text();
  }

  // With another library than the one that wrote it.
  void check(const fs::path& path) const {
    const MappedFile file(path);
    ExpansionBudget budget(UINT64_MAX);
    size_t matches = 0;
    try {
      for_each_indexed_member(Contents::of(file), budget, [&](const Member& member) {
        RecordLine line(member.name);
        line.add(member.symbolic_link);
        for (std::string_view chunk; member.contents && !(chunk = member.contents->next()).empty();)
          line.add(chunk);
        const auto expected = lines_.find(member.name);
        if (expected != lines_.end() && expected->second == line.text()) ++matches;
      });
    } catch (const formats::FormatError&) {
      matches = 0;
    }
    if (matches != lines_.size())
      throw as_finding({.code = code::disproved,
                        .problem = fmt::format(
                            "the pruned `{}` does not match its RECORD, so it was not written",
                            wheel_.filename()),
                        .helps = {"unpack it with `wheel unpack`, and prune the folder"}});
  }

  const fs::path& wheel_;
  BinaryPruner& pruner_;
  TemporaryDirectory scratch_;
  size_t scratch_files_ = 0;
  std::vector<std::string> order_;  // of the members
  std::vector<std::string> records_;
  std::map<std::string, std::string> lines_;  // of the new RECORD, by member
  std::map<std::string, fs::path> replaced_;
};

}  // namespace

Staged prune_wheel(const fs::path& wheel, std::span<const FoundFile* const> files,
                   BinaryPruner& pruner, const fs::path& destination) try {
  std::map<std::string, const FoundFile*> accepted;
  for (const FoundFile* file : files)
    if (pruner.accepts(*file)) accepted[file->trail[1]] = file;
  if (accepted.empty()) return nullptr;
  WheelPruner wheel_pruner(wheel, pruner);
  wheel_pruner.prune_members(std::move(accepted));
  return wheel_pruner.write(destination);
} catch (const formats::FormatError& error) {
  throw Error(diagnose({.trail = {wheel}}, {code::damaged_input, error.what()}));
}

}  // namespace cubinet::audit
