
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "compile/cache_report.h"
#include "util/json.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

Exit shrink(compile::Store& store, uint64_t bytes, bool as_json) {
  const compile::Store::Usage removed = store.shrink_to(bytes);
  if (removed.entries == 0 && store.usage().bytes > bytes)
    throw_write_error(store.folder(), EACCES);
  if (as_json)
    print_json(Json{{"removed_entries", removed.entries}, {"removed_size", removed.bytes}});
  else
    print(fmt::format("Removed {} in {}.\n", format_bytes(removed.bytes),
                      count_of(removed.entries, "file")));
  return Exit::fine;
}

}  // namespace

Exit run_cache(CommandLine& line) {
  std::string action = "stats";
  line.choice(
      "ACTION", action, {"stats", "zero", "trim", "clear"},
      "Show the counts, reset them, evict down to CUBINET_CACHE_SIZE, or remove every entry");
  line.offer_json();
  line.parse(
      "cubinet cache stats\n"
      "CUBINET_CACHE_SIZE=2G cubinet cache trim");

  compile::Store store;
  if (action == "trim" || action == "clear")
    return shrink(store, action == "trim" ? store.size_limit() : 0, line.wants_json());
  if (action == "zero") store.reset_counters();
  if (line.wants_json())
    compile::print_cache_json(store);
  else
    print(action == "zero" ? "The counts are reset.\n" : compile::render_cache(store));
  return Exit::fine;
}

}  // namespace cubinet::cli
