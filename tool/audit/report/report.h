// What `check` and `diff` have to say, in the one form from which each kind of report is rendered.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "audit/read/inventory.h"
#include "core/verdict.h"
#include "util/json.h"
#include "util/table.h"

namespace cubinet::audit {

// Reports for people stop at what fits a screen or two, and JSON at a hundred kernels
// for each finding, unless they are asked to be complete.
enum class Length { brief, complete };

struct Grid {
  struct Row {
    std::vector<Table::Cell> cells;
    int weight = 0;                     // where rows must go, the lightest go first
    std::map<size_t, size_t> findings;  // by column, the entry that explains the cell
  };

  std::string title;
  std::vector<std::string> headings;
  std::vector<Row> rows;
  std::set<size_t> right_aligned;
  bool has_pool_columns = false;  // after the first; such a grid may be cut, and folded
};

// One finding, as it is before alike ones are merged.
struct Entry {
  Diagnostic diagnostic;
  const FoundFile* file = nullptr;
  std::vector<std::string> identity;  // what stays the same from one run to the next
  std::vector<std::string_view> kernels;
};

struct SizeBar {
  std::string name;
  uint64_t size = 0;  // of its files, host code included
  std::vector<TargetTotal> targets;
};

// Points into the result that it is made from.
struct Report {
  std::string title;
  Exit status = Exit::fine;
  Length length = Length::brief;
  bool is_environment = false;  // it must then fit one screen
  std::vector<Grid> grids;
  std::vector<Entry> entries;      // gravest first
  std::vector<Diagnostic> digest;  // the same, merged, and without those in `gaps`
  std::vector<std::string> gaps;   // a line for each package, the most telling first
  std::vector<SizeBar> sizes;
  std::string conclusion;
};

SizeBar size_bar(std::string name, const std::vector<const FoundFile*>& files);
Table::Cell cell_of(Verdict verdict, std::string_view mark = {});

// Leaves out unreadable inputs, which are errors of the command, for standard error.
std::string to_terminal(const Report& report, bool colour);
// Never more than a step summary of GitHub's can hold.
std::string to_markdown(const Report& report);
// One page that needs no other file, and has no script.
std::string to_html(const Report& report);
// `explain` gives a code's meaning as the problem, and its fix as the help.
Json to_sarif(const Report& report, std::string_view tool_version,
              const std::function<Diagnostic(Code)>& explain);

}  // namespace cubinet::audit
