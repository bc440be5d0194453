// Reads `nvidia-smi --query-gpu=... --format=csv`, also after a trip through a
// spreadsheet or with many nodes' output joined. Without a header, each cell is
// known by its shape.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/gpu.h"
#include "fleet/codes.h"
#include "fleet/pool_fields.h"
#include "fleet/products.h"
#include "fleet/readers.h"
#include "util/mistakes.h"

namespace cubinet::fleet {
namespace {

enum class Column { other, name, capability, driver, memory };

using Cells = std::vector<std::string>;
using Row = std::map<Column, std::string>;

constexpr const char* query_help =
    "make the file with `nvidia-smi --query-gpu=name,compute_cap,driver_version,memory.total "
    "--format=csv`";

// By their letters alone: `memory.total [MiB]` is `memorytotal`.
constexpr std::pair<std::string_view, Column> headings[] = {
    {"name", Column::name},
    {"gpuname", Column::name},
    {"computecap", Column::capability},
    {"computecapability", Column::capability},
    {"driver", Column::driver},
    {"driverversion", Column::driver},
    {"memory", Column::memory},
    {"memorytotal", Column::memory}};

std::string letters_of(std::string_view heading) {
  std::string letters = lowercase(heading.substr(0, heading.find('[')));
  std::erase_if(letters, [](char c) { return c < 'a' || c > 'z'; });
  return letters;
}

Column column_named(std::string_view heading) {
  const std::string letters = letters_of(heading);
  for (const auto& [name, column] : headings)
    if (name == letters) return column;
  return Column::other;
}

// Beside a name, `gpu` is likely an index.
std::vector<Column> columns_of(const Cells& header) {
  std::vector<Column> columns(header.size());
  std::ranges::transform(header, columns.begin(), column_named);
  const auto gpu = std::ranges::find(header, "gpu", letters_of);
  if (gpu != header.end() && std::ranges::count(columns, Column::name) == 0)
    columns[gpu - header.begin()] = Column::name;
  return columns;
}

// A comma that is left inside a number is a decimal point.
Cells cells_of(std::string_view line) {
  const size_t other = std::min(line.find_first_of(";|"), line.find('\t'));
  const char separator =
      other == std::string_view::npos || contains(line, ", ") ? ',' : line[other];
  Cells cells(1);
  bool quoted = false;
  for (const char c : replace_all(line, "\u00a0", " ")) {
    if (c == '"')
      quoted = !quoted;
    else if (c == separator && !quoted)
      cells.emplace_back();
    else
      cells.back() += c;
  }
  for (std::string& cell : cells) {
    cell = std::string(trim(cell));
    if (letters_of(cell).empty()) std::ranges::replace(cell, ',', '.');
  }
  return cells;
}

// `[N/A]`, `[Not Supported]`.
bool is_absent(const std::string& cell) {
  return cell.empty() || cell.starts_with('[') || lowercase(cell) == "n/a";
}

bool is_header(const Cells& cells) {
  return std::ranges::any_of(columns_of(cells), [](Column column) {
    return column == Column::name || column == Column::capability;
  });
}

Column column_by_shape(const std::string& cell) {
  if (contains(cell, ".") && parse_architecture(cell)) return Column::capability;
  if (parse_size(cell, mebibyte) >= 1000 * mebibyte) return Column::memory;
  if (parse_driver(driver_number(cell))) return Column::driver;
  const bool is_number = cell.find_first_not_of("0123456789.") == std::string::npos;
  return !is_number && (find_product(cell) || parse_architecture(cell)) ? Column::name
                                                                        : Column::other;
}

bool describes_a_gpu(const Cells& cells) {
  return std::ranges::count(cells, Column::name, column_by_shape) != 0 ||
         std::ranges::count(cells, Column::capability, column_by_shape) != 0;
}

[[noreturn]] void throw_bad_row(std::string problem, const std::string& location) {
  throw Error({.code = code::bad_fleet,
               .problem = std::move(problem),
               .location = location,
               .helps = {query_help}});
}

// A pool without a driver is taken to have one that is new enough, so a lost one is a false pass.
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

class CsvReader {
 public:
  void read_header(const Cells& cells, const std::string& location) {
    const bool repeated = cells == header_;
    header_ = cells;
    for (const std::string& cell : cells) {
      if (repeated || column_named(cell) != Column::other) continue;
      if (letters_of(cell).size() > 5 &&
          !suggestions(letters_of(cell), {"driverversion", "computecap", "memorytotal"}).empty())
        warn(fmt::format("the column `{}` is not read; it may be a misspelling of "
                         "`compute_cap`, `driver_version` or `memory.total`",
                         cell),
             location);
    }
  }

  void read_row(const Cells& cells, const std::string& location) {
    Row row =
        header_.empty() ? row_by_shape(cells, location) : row_by_header(header_, cells, location);
    Pool pool{.location = location};
    read_gpu(pool, row[Column::name], row[Column::capability]);
    pool.name = pool.gpu;
    if (row.contains(Column::driver)) set_driver(pool, row[Column::driver], location);
    if (row.contains(Column::memory)) {
      pool.memory_mib = parse_memory_mib(row[Column::memory]);
      if (!pool.memory_mib)
        throw_bad_row(fmt::format("`{}` is not a GPU's memory size; write a whole number and a "
                                  "unit, such as `80 GiB`",
                                  row[Column::memory]),
                      location);
    }
    pools_.push_back(std::move(pool));
  }

  Fleet finish(const std::string& file_name) const {
    if (pools_.empty()) throw_bad_row("`" + file_name + "` lists no GPUs", {});
    Fleet fleet = fleet_of_distinct(pools_);
    fleet.diagnostics = warnings_;
    return fleet;
  }

 private:
  void read_gpu(Pool& pool, const std::string& name, const std::string& capability) {
    if (capability.empty()) {
      if (name.empty())
        throw_bad_row("the row has neither a GPU's name nor a compute capability", pool.location);
      set_gpu(pool, name, pool.location);
      return;
    }
    // A spreadsheet saves 9.0 as 9 or as 9.00.
    std::string spelt = capability;
    if (spelt.size() > 3 && spelt.ends_with('0') && spelt.end()[-3] == '.') spelt.pop_back();
    if (const auto whole = parse_version(spelt + ".0");
        whole && !contains(spelt, ".") && whole->major < 30)
      spelt += ".0";
    if (!parse_architecture(spelt))
      throw_bad_row("`" + capability + "` is not a compute capability", pool.location);
    set_gpu(pool, spelt, pool.location);

    const auto product = find_product(name);
    if (!name.empty()) pool.gpu = product ? product->name : name;
    if (product && product->sm != current_sm(pool.sm))
      warn(fmt::format("{} is known as compute capability {}; using the {} that is reported",
                       pool.gpu, capability_name(product->sm), capability_name(pool.sm)),
           pool.location);
  }

  void warn(std::string problem, const std::string& location) {
    if (std::ranges::count(warnings_, problem, &Diagnostic::problem) == 0)
      warnings_.push_back({.code = code::doubtful_fleet,
                           .problem = std::move(problem),
                           .location = location,
                           .severity = Severity::warning});
  }

  Cells header_;
  std::vector<Pool> pools_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace

Fleet parse_fleet_csv(std::string_view text, const std::string& file_name) {
  std::vector<Cells> rows;
  for (const std::string_view line : lines(text))
    rows.push_back(trim(line).starts_with('#') ? Cells{} : cells_of(line));
  if (contains(text, "| NVIDIA-SMI"))
    throw_bad_row("`" + file_name + "` holds nvidia-smi's table, not its CSV", {});

  // A title comes before all else. Later, a line that is not understood may be a misspelt GPU.
  const auto first_header = std::ranges::find_if(rows, is_header);
  const bool has_titles =
      first_header != rows.end() && std::none_of(rows.begin(), first_header, describes_a_gpu);
  CsvReader reader;
  Mistakes mistakes;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    const std::string location = fmt::format("{}:{}", file_name, row - rows.begin() + 1);
    const bool is_title = has_titles && row < first_header;
    if (is_title || std::ranges::all_of(*row, &std::string::empty)) continue;
    if (is_header(*row))
      reader.read_header(*row, location);
    else
      mistakes.attempt([&] { reader.read_row(*row, location); });
  }
  mistakes.throw_if_any();
  return reader.finish(file_name);
}

}  // namespace cubinet::fleet
