#include "diagnose/logs/cuda_errors.h"

#include <algorithm>

#include "diagnose/codes.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

constexpr std::string_view table_text =
#include "cuda_errors.inc"
    ;

std::vector<CudaError> read_table() {
  std::vector<CudaError> errors;
  for (const std::string_view row : lines(table_text)) {
    const auto number = number_at_start(row);
    if (!number) continue;
    std::vector<std::string_view> cells = split(row, "\t");
    std::ranges::replace(cells, "-", "");
    cells.resize(7);
    const auto code = number_at_start(text_after(cells[4], "CB"));
    errors.push_back({*number, cells[1], cells[2], cells[3],
                      code ? static_cast<Code>(*code) : code::cuda_error, cells[5], cells[6]});
  }
  return errors;
}

std::string bare(std::string_view name) {
  std::string text = replace_all(lowercase(name), "_", "");
  for (const std::string_view prefix : {"cuda", "error"})
    if (text.starts_with(prefix)) text.erase(0, prefix.size());
  return text;
}

}  // namespace

const std::vector<CudaError>& cuda_errors() {
  static const std::vector<CudaError> errors = read_table();
  return errors;
}

const CudaError* find_cuda_error(int number) {
  const auto found = std::ranges::find(cuda_errors(), number, &CudaError::number);
  return found == cuda_errors().end() ? nullptr : &*found;
}

const CudaError* find_cuda_error(std::string_view name) {
  const std::string wanted = bare(name);
  if (wanted.empty()) return nullptr;
  for (const CudaError& error : cuda_errors())
    if (bare(error.driver_name) == wanted || bare(error.runtime_name) == wanted) return &error;
  return nullptr;
}

}  // namespace cubinet::diagnose
