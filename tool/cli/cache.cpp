#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "compile/cache_report.h"
#include "util/json.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

class CacheCommand : public Command {
 public:
  CacheCommand() : Command("cache", "Show or clean up the compile cache") {}

  void declare(Options& options) override {
    options.choice(
        "ACTION", action_, {"stats", "zero", "trim", "clear"},
        "Show the counts, reset them, evict down to CUBINET_CACHE_SIZE, or remove every entry");
    options.json();
    options.example(
        "cubinet cache stats\n"
        "CUBINET_CACHE_SIZE=2G cubinet cache trim");
  }

  Exit run() override {
    compile::Store store;
    if (action_ == "trim" || action_ == "clear")
      return shrink(store, action_ == "trim" ? store.size_limit() : 0);
    if (action_ == "zero") store.reset_counters();
    if (wants_json)
      compile::print_cache_json(store);
    else
      print(action_ == "zero" ? "The counts are reset.\n" : compile::render_cache(store));
    return Exit::fine;
  }

 private:
  Exit shrink(compile::Store& store, uint64_t bytes) const {
    const compile::Store::Usage removed = store.shrink_to(bytes);
    if (removed.entries == 0 && store.usage().bytes > bytes)
      throw_write_error(store.folder(), EACCES);
    if (wants_json)
      print_json(Json{{"removed_entries", removed.entries}, {"removed_size", removed.bytes}});
    else
      print(fmt::format("Removed {} in {}.\n", format_bytes(removed.bytes),
                        count_of(removed.entries, "file")));
    return Exit::fine;
  }

  std::string action_ = "stats";
};

}  // namespace

std::unique_ptr<Command> make_cache_command() { return std::make_unique<CacheCommand>(); }

}  // namespace cubinet::cli
