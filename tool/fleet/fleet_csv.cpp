// Reads `nvidia-smi --query-gpu=... --format=csv`, also after a trip through a spreadsheet or
// with many nodes' output joined. The work here is to tell which cell holds what:
//
//   name, compute_cap, driver_version      a header says so for the rows below it
//   NVIDIA L4, 8.9, 580.65.06              with `noheader`, each cell's shape must say it
//
// A pool without a driver is taken to have one that is new enough, so a driver that went unread
// would be a false pass. A row is therefore refused if a cell that is not read looks like one.

#include <algorithm>
#include <map>

#include "core/gpu.h"
#include "fleet/codes.h"
#include "fleet/pool_fields.h"
#include "fleet/products.h"
#include "fleet/readers.h"
#include "util/append.h"
#include "util/csv.h"
#include "util/mistakes.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

enum class Column { other, name, capability, driver, memory };

using Cells = std::vector<std::string>;
using Warnings = std::vector<Diagnostic>;
using Row = std::map<Column, std::string>;

constexpr const char* query_help =
    "make the file with `nvidia-smi --query-gpu=name,compute_cap,driver_version,memory.total "
    "--format=csv`";

// `memory.total [MiB]` gives `memorytotal`.
std::string letters_of(std::string_view heading) {
  std::string letters = lowercase(heading.substr(0, heading.find('[')));
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

Column column_named(std::string_view heading) {
  const std::string letters = letters_of(heading);
  if (is_one_of(letters, {"name", "gpuname"})) return Column::name;
  if (is_one_of(letters, {"computecap", "computecapability"})) return Column::capability;
  if (is_one_of(letters, {"driver", "driverversion"})) return Column::driver;
  return is_one_of(letters, {"memory", "memorytotal"}) ? Column::memory : Column::other;
}

// Beside a name, `gpu` is likely an index.
std::vector<Column> columns_of(const Cells& header) {
  std::vector<Column> columns = transformed(header, column_named);
  const auto gpu = std::ranges::find(header, "gpu", letters_of);
  if (gpu != header.end() && std::ranges::count(columns, Column::name) == 0)
    columns[gpu - header.begin()] = Column::name;
  return columns;
}

// Each line has its own separator, since joined files may differ. nvidia-smi's is `, `.
Cells cells_of(std::string_view line) {
  if (trim(line).starts_with('#')) return {};
  const size_t other = contains(line, ", ") ? std::string_view::npos : line.find_first_of(";|\t");
  Cells cells = split_csv(replace_all(line, "\u00a0", " "),
                          other == std::string_view::npos ? ',' : line[other]);
  for (std::string& cell : cells) {
    std::erase(cell, '"');  // left by a doubled one
    // A comma that is left inside a number is a decimal point.
    if (letters_of(cell).empty()) std::ranges::replace(cell, ',', '.');
  }
  return cells;
}

// `[N/A]`, `[Not Supported]`.
bool is_absent(const std::string& cell) {
  return cell.empty() || cell.starts_with('[') || lowercase(cell) == "n/a";
}

bool identifies_a_gpu(Column column) {
  return column == Column::name || column == Column::capability;
}

bool is_header(const Cells& cells) {
  return std::ranges::any_of(columns_of(cells), identifies_a_gpu);
}

Column column_by_shape(const std::string& cell) {
  if (contains(cell, ".") && parse_architecture(cell)) return Column::capability;
  if (looks_like_memory(cell)) return Column::memory;
  if (parse_driver(driver_number(cell))) return Column::driver;
  const bool is_number = cell.find_first_not_of("0123456789.") == std::string::npos;
  return !is_number && (find_product(cell) || parse_architecture(cell)) ? Column::name
                                                                        : Column::other;
}

bool describes_a_gpu(const Cells& cells) {
  return std::ranges::any_of(cells, identifies_a_gpu, column_by_shape);
}

[[noreturn]] void throw_bad_row(std::string problem, const std::string& location) {
  throw Error({.code = code::bad_fleet,
               .problem = std::move(problem),
               .location = location,
               .helps = {query_help}});
}

void refuse_unread_driver(std::string_view heading, const std::string& cell,
                          const std::string& location) {
  const size_t digit = cell.find_first_of("0123456789");
  if (digit == std::string::npos || !parse_driver(std::string_view(cell).substr(digit))) return;
  if (heading.empty() && contains(cell, "."))
    throw_bad_row("`" + cell + "` looks like a driver version; write the number alone", location);
  if (contains(letters_of(heading), "driver") || std::ranges::count(cell, '.') == 2)
    throw_bad_row(fmt::format("the column `{}` seems to hold the driver, but is not read; call it "
                              "`driver_version`",
                              heading),
                  location);
}

// The `GiB` of `memory.total [GiB]` goes for each bare number below it.
std::string with_unit_of(std::string_view heading, const std::string& cell) {
  const size_t open = heading.find('[');
  if (open == std::string_view::npos || !whole_number(cell)) return cell;
  return cell + ' ' + std::string(heading.substr(open + 1, heading.find(']', open) - open - 1));
}

Row row_by_shape(const Cells& cells, const std::string& location) {
  Row row;
  for (const std::string& cell : cells) {
    const Column column = column_by_shape(cell);
    if (is_absent(cell) || column == Column::other) continue;
    if (!row.emplace(column, cell).second)
      throw_bad_row(
          fmt::format("without a header, `{}` and `{}` cannot be told apart", row[column], cell),
          location);
  }
  // A name that we do not know is the first cell with words in it.
  const auto words = std::ranges::find_if(cells, [](const std::string& cell) {
    return !is_absent(cell) && !letters_of(cell).empty() && !cell.starts_with("GPU-") &&
           !parse_size(cell, 1);
  });
  if (words != cells.end()) row.emplace(Column::name, *words);
  for (const std::string& cell : cells)
    if (!row.contains(Column::driver) && cell != row[Column::name] && !parse_size(cell, 1))
      refuse_unread_driver("", cell, location);
  return row;
}

Row row_by_header(const Cells& header, const Cells& cells, const std::string& location) {
  const auto filled = [](const Cells& all) {
    return static_cast<size_t>(
        all.rend() - std::ranges::find_if_not(all.rbegin(), all.rend(), &std::string::empty));
  };
  if (cells.size() < filled(header) || filled(cells) > header.size())
    throw_bad_row(fmt::format("the row has {}, but the header has {}",
                              count_of(cells.size(), "cell"), header.size()),
                  location);
  Row row;
  const std::vector<Column> columns = columns_of(header);
  const bool has_driver = std::ranges::count(columns, Column::driver) != 0;
  for (size_t i = 0; i < filled(header); ++i) {
    if (is_absent(cells[i])) continue;
    if (columns[i] == Column::other && !has_driver)
      refuse_unread_driver(header[i], cells[i], location);
    row.emplace(columns[i],
                columns[i] == Column::memory ? with_unit_of(header[i], cells[i]) : cells[i]);
  }
  return row;
}

void warn_once(Warnings& warnings, const std::string& problem, const std::string& location) {
  if (std::ranges::count(warnings, problem, &Diagnostic::problem) == 0)
    warnings.push_back(
        as_warning({.code = code::doubtful_fleet, .problem = problem, .location = location}));
}

void warn_of_misspelling(const Cells& header, const std::string& location, Warnings& warnings) {
  for (const std::string& cell : header)
    if (column_named(cell) == Column::other && letters_of(cell).size() > 5 &&
        !suggestions(letters_of(cell), {"driverversion", "computecap", "memorytotal"}).empty())
      warn_once(warnings,
                "the column `" + cell +
                    "` is not read; it may be a misspelling of "
                    "`compute_cap`, `driver_version` or `memory.total`",
                location);
}

// A spreadsheet saves 9.0 as 9 or as 9.00.
std::string with_one_decimal(const std::string& number) {
  if (number.size() > 3 && number.ends_with('0') && number.end()[-3] == '.')
    return number.substr(0, number.size() - 1);
  return whole_number(number).value_or(UINT32_MAX) < 30 ? number + ".0" : number;
}

Pool pool_in(Row row, const std::string& location, Warnings& warnings) {
  const std::string& name = row[Column::name];
  const std::string& capability = row[Column::capability];
  if (name.empty() && capability.empty())
    throw_bad_row("the row has neither a GPU's name nor a compute capability", location);
  if (!capability.empty() && !parse_architecture(with_one_decimal(capability)))
    throw_bad_row("`" + capability + "` is not a compute capability", location);

  Pool pool{.location = location};
  set_gpu(pool, capability.empty() ? name : with_one_decimal(capability), location);
  if (!name.empty() && !capability.empty()) {
    const auto product = find_product(name);
    pool.gpu = product ? product->name : name;
    if (product && product->sm != current_sm(pool.sm))
      warn_once(warnings,
                fmt::format("{} is known as compute capability {}; using the {} that is reported",
                            pool.gpu, capability_name(product->sm), capability_name(pool.sm)),
                location);
  }
  pool.name = pool.gpu;
  if (row.contains(Column::driver)) set_driver(pool, row[Column::driver], location);
  if (!row.contains(Column::memory)) return pool;
  pool.memory_mib = parse_memory_mib(row[Column::memory]);
  if (!pool.memory_mib)
    throw_bad_row(
        "`" + row[Column::memory] +
            "` is not a GPU's memory size; write a whole number and a unit, such as `80 GiB`",
        location);
  return pool;
}

}  // namespace

Fleet parse_fleet_csv(std::string_view text, const std::string& file_name) {
  if (contains(text, "| NVIDIA-SMI"))
    throw_bad_row("`" + file_name + "` holds nvidia-smi's table, not its CSV", {});
  const std::vector<Cells> rows = transformed(lines(text), cells_of);
  // A title comes before all else. Later, a line that is not understood may be a misspelt GPU.
  auto row = std::ranges::find_if(rows, is_header);
  if (row == rows.end() || std::any_of(rows.begin(), row, describes_a_gpu)) row = rows.begin();

  Cells header;
  std::vector<Pool> pools;
  Warnings warnings;
  Mistakes mistakes;
  for (; row != rows.end(); ++row) {
    const std::string location = fmt::format("{}:{}", file_name, row - rows.begin() + 1);
    if (is_header(*row)) {
      header = *row;
      warn_of_misspelling(header, location, warnings);
    } else if (!std::ranges::all_of(*row, &std::string::empty)) {
      mistakes.attempt([&] {
        const Row cells =
            header.empty() ? row_by_shape(*row, location) : row_by_header(header, *row, location);
        pools.push_back(pool_in(cells, location, warnings));
      });
    }
  }
  mistakes.throw_if_any();
  if (pools.empty()) throw_bad_row("`" + file_name + "` lists no GPUs", {});
  Fleet fleet = fleet_of_distinct(pools);
  fleet.diagnostics = warnings;
  return fleet;
}

}  // namespace cubinet::fleet
