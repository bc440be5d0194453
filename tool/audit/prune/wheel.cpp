#include "audit/prune/wheel.h"

#include <algorithm>

#include "audit/codes.h"
#include "audit/prune/records.h"
#include "audit/read/archives.h"
#include "audit/read/input_diagnostics.h"
#include "formats/zip.h"
#include "util/csv.h"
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
      if (!lines_.try_emplace(name).second)
        throw formats::FormatError(fmt::format("it has two members named `{}`", name));
      if (is_own_metadata(name, "RECORD")) records_.push_back(name);
      order_.push_back(name);
      const auto file = files.extract(name);
      if (file || !pruner_.is_dry_run()) read_member(reader, name, file ? file.mapped() : nullptr);
    }
    for (const auto& [name, file] : files)
      pruner_.leave(*file, "the archive spells its name in an unusual way");
    if (records_.size() != 1)
      throw formats::FormatError("it does not have exactly one `NAME.dist-info/RECORD`");
  }

  Staged write(const fs::path& destination) {
    if (replaced_.empty()) return nullptr;
    compare_with_old_record();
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

  // `file` is null unless the member is to be pruned.
  void read_member(const formats::ZipReader& reader, const std::string& name,
                   const FoundFile* file) {
    std::optional<AtomicFile> copy;
    if (file) copy.emplace(scratch_file(), AtomicFile::Durability::quick);
    RecordLine line(name);
    const bool is_record = is_own_metadata(name, "RECORD");
    reader.read([&](std::string_view piece) {
      line.add(piece);
      if (copy) copy->write(piece);
      if (is_record) old_record_ += piece;
    });
    lines_[name] = old_lines_[name] = line.text();
    if (!file) return;
    if (const Staged pruned = pruner_.prune(*file, copy->temporary_path(), scratch_file())) {
      pruned->commit();
      replaced_[name] = pruned->path();
      lines_[name] = RecordLine(name).add_file(pruned->path()).text();
    }
  }

  // pip installs such a wheel, and many are merely built carelessly. But ours would vouch for it.
  void compare_with_old_record() {
    std::vector<std::string> changed;
    for (const std::string_view line : lines(old_record_)) {
      const std::vector<std::string> cells = split_csv(line, ',');
      if (cells.size() < 2 || !cells[1].starts_with("sha256=") || cells[0] == records_[0]) continue;
      const auto actual = old_lines_.find(cells[0]);
      const std::string hash = cells[1].substr(0, cells[1].find_last_not_of('=') + 1);
      if (actual == old_lines_.end() || !contains(actual->second, ',' + hash + ','))
        changed.push_back('`' + cells[0] + '`');
    }
    if (!changed.empty())
      pruner_.warn({.code = code::damaged_input,
                    .problem = "the wheel's own RECORD is wrong about " + list_in_words(changed, 3),
                    .location = wheel_,
                    .notes = {"the new RECORD lists what the wheel really holds"},
                    .helps = {"download or build it again, unless it was changed on purpose"}});
  }

  void write_record() {
    std::string text;
    for (const std::string& name : order_)
      text += (name == records_[0] ? RecordLine(name).without_hash() : lines_.at(name)) + '\n';
    write_file(replaced_[records_[0]] = scratch_file(), text, AtomicFile::Durability::quick);
    lines_[records_[0]] = RecordLine(records_[0]).add(text).text();
  }

  // With another library than the one that wrote it, which may spell the names differently.
  void check(const fs::path& path) const {
    const MappedFile file(path);
    ExpansionBudget budget(UINT64_MAX);
    size_t seen = 0;
    size_t matches = 0;
    try {
      for_each_indexed_member(Contents::of(file), budget, [&](const Member& member) {
        if (seen == order_.size()) return;
        const std::string& name = order_[seen++];
        RecordLine line(name);
        line.add(member.symbolic_link);
        for (std::string_view chunk; member.contents && !(chunk = member.contents->next()).empty();)
          line.add(chunk);
        if (lines_.at(name) == line.text()) ++matches;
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
  std::map<std::string, std::string> lines_;      // of the new RECORD, by member
  std::map<std::string, std::string> old_lines_;  // as they should have been
  std::string old_record_;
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
} catch (const formats::UnknownFormat& error) {
  throw_error(code::unknown_format, fmt::format("`{}` cannot be pruned: {}", wheel, error.what()),
              "run `wheel unpack`, prune the folder, and run `wheel pack`");
} catch (const formats::FormatError& error) {
  throw Error(diagnose({.trail = {wheel}}, {code::damaged_input, error.what()}));
}

}  // namespace cubinet::audit
