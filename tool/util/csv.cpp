#include "util/csv.h"

#include <csv.h>

#include "util/text.h"

namespace cubinet::inline util {

std::vector<std::string> split_csv(std::string_view line, char separator) {
  std::vector<std::string> cells;
  const auto add = [](void* cell, size_t size, void* to) {
    static_cast<decltype(cells)*>(to)->emplace_back(trim({static_cast<char*>(cell), size}));
  };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, separator);
  const bool parsed =
      csv_parse(&parser, line.data(), line.size(), add, nullptr, &cells) == line.size() &&
      csv_fini(&parser, add, nullptr, &cells) == 0;
  csv_free(&parser);
  if (parsed) return cells;
  if (!contains(line, "\"")) throw std::bad_alloc();  // its only other failure
  return split_csv(replace_all(line, "\"", ""), separator);
}

}  // namespace cubinet::inline util
