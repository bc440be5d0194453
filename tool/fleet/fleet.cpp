#include "fleet/fleet.h"

#include <algorithm>

#include "fleet/pool_fields.h"
#include "fleet/products.h"
#include "fleet/readers.h"
#include "util/mistakes.h"
#include "util/text.h"
#include "util/text_file.h"

namespace cubinet::fleet {
namespace {

bool is_toml_line(std::string_view line) {
  if (line.starts_with('[')) return !contains(line, ",") && !line.starts_with("[N");
  return contains(line, "=") && !line.starts_with('=') && !line.starts_with("sep=") &&
         !contains(line, "--") && !starts_like_architectures(line);
}

bool is_csv_header(std::string_view line) {
  return !is_toml_line(line) && (contains(line, "compute_cap") || contains(line, "driver_version"));
}

bool is_csv_cell(std::string_view cell) {
  cell = trim(cell);
  return parse_driver(cell) || looks_like_memory(cell) || cell == "[N/A]" ||
         (!parse_architecture(cell) && find_product(cell));
}

// One bare `8.0` to a line is nvidia-smi's output, though PyTorch could read it too.
bool is_bare_capability(std::string_view line) {
  return parse_version(line).has_value() && parse_architecture(line);
}

bool is_architecture_list(const std::vector<std::string>& content) {
  const std::string text = join(content, "\n");
  return starts_like_architectures(text) && !std::ranges::all_of(content, is_bare_capability) &&
         std::ranges::none_of(split(text, ",;\t\n"), is_csv_cell);
}

}  // namespace

Device with_compat(Device device, Version cuda) {
  if (!device.driver.stated() || cuda <= device.driver.cuda ||
      judge_driver_has_gpu(device).fit == Fit::no)
    return device;
  // The package comes from a later branch, which may have dropped the GPU.
  if (const std::optional<int> branch = first_branch_with(cuda)) {
    device.driver = Driver::from_branch(*branch);
    if (judge_driver_has_gpu(device).fit == Fit::no) return device;
  }
  device.driver = Driver::from_cuda(cuda);
  return device;
}

std::string Pool::cpu() const {
  if (!stated_cpu.empty()) return stated_cpu;
  return find_product(gpu).value_or(Product()).has_arm_cpu ? "aarch64" : "";
}

ProductLine Pool::product_line() const {
  const std::optional<Product> product = find_product(gpu);
  return product ? product->line : line_of_capability(sm);
}

Fleet read_fleet(const fs::path& path) { return parse_fleet(read_file(path), path.string()); }

Fleet parse_fleet(std::string_view bytes, const std::string& file_name) {
  const std::string text = decode_text(bytes, file_name);
  if (looks_like_nodes(text)) return parse_fleet_nodes(text, file_name);

  std::vector<std::string> content;
  for (const std::string_view line : lines(text))
    if (const auto kept = trim(line.substr(0, line.find('#'))); !kept.empty())
      content.emplace_back(kept);

  // A header decides first, since the title above it may look like anything.
  if (std::ranges::any_of(content, is_csv_header)) return parse_fleet_csv(text, file_name);
  if (std::ranges::any_of(content, is_toml_line)) return parse_fleet_toml(text, file_name);
  if (is_architecture_list(content)) return parse_architectures(join(content, "\n"), file_name);
  return parse_fleet_csv(text, file_name);
}

Fleet parse_gpus(const std::vector<std::string>& gpus) {
  std::vector<Pool> pools;
  Mistakes mistakes;
  for (const std::string_view text : gpus) {
    const size_t at = text.find('@');
    Pool& pool = pools.emplace_back();
    pool.name = trim(text.substr(0, at));
    const std::string location = fmt::format("--gpu {}", text);
    if (contains(text, ",") || contains(text, ";")) {
      mistakes.add({.code = code::usage,
                    .problem = fmt::format("`--gpu` takes one GPU, not `{}`", text),
                    .helps = {"repeat the option: `--gpu A100 --gpu H100@580`"}});
      continue;
    }
    mistakes.attempt([&] { set_gpu(pool, pool.name, location); });
    if (at != std::string_view::npos)
      mistakes.attempt([&] { set_driver(pool, text.substr(at + 1), location); });
  }
  mistakes.throw_if_any();
  return fleet_of_distinct(pools);
}

void add_pool(Fleet& fleet, Pool pool) {
  const std::string name = pool.name;
  for (int number = 2; std::ranges::count(fleet.pools, pool.name, &Pool::name) != 0; ++number)
    pool.name = fmt::format("{}-{}", name, number);
  fleet.pools.push_back(std::move(pool));
}

std::string describe(const Pool& pool) {
  const std::string target = to_string(pool.target());
  if (pool.name == target) return fmt::format("pool `{}`", pool.name);
  if (pool.gpu == target || pool.gpu == pool.name)
    return fmt::format("pool `{}` ({})", pool.name, target);
  return fmt::format("pool `{}` ({}, {})", pool.name, pool.gpu, target);
}

}  // namespace cubinet::fleet
