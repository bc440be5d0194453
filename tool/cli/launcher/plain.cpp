#include "cli/launcher/plain.h"

#include "compile/cache/store.h"
#include "compile/journal.h"
#include "toolkit/command_targets.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

void journal_sources(const Arguments& command, const std::string& reason, bool is_nvcc) try {
  const fs::path folder = working_folder();
  const auto expanded = toolkit::expand_nvcc_command({command.begin() + 1, command.end()}, folder);
  if (!expanded.compiles()) return;
  for (const toolkit::NvccArgument* source : expanded.cuda_sources())
    compile::add_to_journal(
        {folder / source->value, compile::JournalEntry::Result::not_cached, reason,
         is_nvcc ? std::optional(toolkit::requested_targets(expanded)) : std::nullopt});
} catch (const toolkit::NotUnderstood&) {
  compile::add_to_journal({command[0], compile::JournalEntry::Result::not_cached, reason});
}

void count_plain_run(const Arguments& command, const std::string& reason, bool is_nvcc) {
  compile::Store(settings().cache_folder(), UINT64_MAX)
      .count(std::string(compile::counter::plain_nvcc) + reason);
  journal_sources(command, reason, is_nvcc);
}

}  // namespace

void become_nvcc(const Arguments& command, const std::string& reason, const std::string& detail) {
  log(LogLevel::info, "running plain nvcc: " + (detail.empty() ? reason : detail));
  count_plain_run(command, reason, /*is_nvcc=*/true);
  replace_process({command});
}

void become_other_compiler(const Arguments& command) {
  log(LogLevel::info, fmt::format("running `{}` itself: it is not known to be nvcc", command[0]));
  count_plain_run(command,
                  fmt::format("`{}` is not known to be nvcc", fs::path(command[0]).filename()),
                  /*is_nvcc=*/false);
  replace_process({command});
}

}  // namespace cubinet::cli
