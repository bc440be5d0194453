#include "compile/journal.h"

#include <fcntl.h>

#include "compile/cache/record.h"
#include "util/settings.h"

namespace cubinet::compile {

JournalEntry journal_entry(const CompileJob& job, const CompileResult& result) {
  using enum JournalEntry::Result;
  JournalEntry entry{.source = job.directory / result.command.source,
                     .result = result.cached ? hit : compiled,
                     .reason = result.not_understood.value_or(""),
                     .seconds_saved = result.cost.saved};
  if (result.status != 0) entry.result = failed;
  if (result.not_understood) entry.result = not_cached;
  return entry;
}

void add_to_journal(const JournalEntry& entry) {
  const fs::path path = settings().journal_file();
  if (path.empty()) return;
  RecordWriter record;
  record.add(entry.source).add(static_cast<uint64_t>(entry.result)).add(entry.reason);
  record.add(entry.targets ? 1 : 0);
  if (entry.targets) record.add(entry.targets->options).add(entry.targets->makes_ptx ? 1 : 0);
  record.add_seconds(entry.seconds_saved);
  // It is not made if it is missing: a server that the build started may outlive the run.
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (file) write_all(file.get(), record.bytes());
}

std::vector<JournalEntry> read_journal(const fs::path& file) {
  const std::string bytes = try_read_file(file).value_or("");
  std::vector<JournalEntry> entries;
  try {
    for (RecordReader record(bytes); !record.done();) {
      JournalEntry entry{record.text(), static_cast<JournalEntry::Result>(record.number()),
                         record.text()};
      if (record.number() != 0) entry.targets = {record.text(), record.number() != 0};
      entry.seconds_saved = record.seconds();
      entries.push_back(std::move(entry));
    }
  } catch (const std::out_of_range&) {
    log(LogLevel::info, "the journal ends early, so the summary lacks some compiles");
  }
  return entries;
}

}  // namespace cubinet::compile
