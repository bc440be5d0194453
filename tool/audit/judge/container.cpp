#include "audit/judge/container.h"

#include <algorithm>
#include <ranges>

#include "util/text.h"

namespace cubinet::audit {
namespace {

using fleet::ProductLine;

// One machine that a pool's description fits.
struct Machine {
  std::string cuda;
  std::string driver;
  std::string arch;
  std::string_view brand;
};

// NVML has renamed its brands between drivers, so a product has more than one.
std::string_view possible_brands(ProductLine line) {
  if (line == ProductLine::data_center) return "tesla nvidia";
  if (line == ProductLine::geforce) return "geforce geforcertx titan titanrtx";
  if (line == ProductLine::workstation) return "quadro quadrortx nvidiartx";
  return "tesla nvidia geforce geforcertx quadro quadrortx nvidiartx unknown";
}

// The two ends of what the pool's driver may be, with each brand.
std::vector<Machine> machines_of(const fleet::Pool& pool) {
  const bool is_stated = pool.driver.stated();
  const std::string driver = is_stated ? pool.driver_text : "9999";
  const std::string newest = contains(driver, ".") ? driver : driver + ".999";
  const std::string arch = capability_name(pool.sm);
  std::vector<Machine> machines;
  for (const std::string_view brand : split(possible_brands(pool.product_line()), " ")) {
    machines.push_back({is_stated ? to_string(pool.driver.cuda) : "99", driver, arch, brand});
    if (is_stated) machines.push_back({to_string(pool.driver.cuda_limit), newest, arch, brand});
  }
  return machines;
}

std::vector<uint32_t> numbers_of(std::string_view version) {
  std::vector<uint32_t> numbers;
  for (const std::string_view part : split(version, ".")) {
    const std::optional<uint32_t> number = whole_number(part);
    if (!number) throw std::invalid_argument("not a version");
    numbers.push_back(*number);
  }
  while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
  return numbers;
}

// Throws std::invalid_argument, as do the others.
bool holds(std::string_view condition, const Machine& machine) {
  const size_t start = condition.find_first_of("<>=!");
  const size_t end = condition.find_first_not_of("<>=!", start);
  if (end == std::string_view::npos) throw std::invalid_argument("no comparison");
  const std::string name = lowercase(condition.substr(0, start));
  const std::string_view op = condition.substr(start, end - start);
  const std::string_view value = condition.substr(end);
  if (name == "brand" && is_one_of(op, {"=", "!="}))
    return (lowercase(value) == machine.brand) == (op == "=");
  if (!is_one_of(name, {"cuda", "driver", "arch"}) || !is_in(" = != < <= > >= ", op))
    throw std::invalid_argument("no such test");

  const std::string& version = name == "cuda" ? machine.cuda : machine.driver;
  const auto order = numbers_of(name == "arch" ? machine.arch : version) <=> numbers_of(value);
  if (op == "!=") return order != 0;
  return order == 0 ? op.ends_with('=') : op.starts_with(order < 0 ? '<' : '>');
}

bool meets(std::string_view requirement, const Machine& machine) {
  const std::vector<std::string_view> choices = split(requirement, " ");
  return choices.empty() || std::ranges::any_of(choices, [&](std::string_view choice) {
           return std::ranges::all_of(split(choice, ","),
                                      [&](std::string_view each) { return holds(each, machine); });
         });
}

std::map<std::string, std::string> requirements_of(const ImageSettings& image) {
  std::map<std::string, std::string> requirements;
  if (is_in(" 1 t T true True TRUE ", image.variable("NVIDIA_DISABLE_REQUIRE"))) return {};
  for (const auto& [name, value] : image.environment)
    if (name.starts_with("NVIDIA_REQUIRE_") && !name.starts_with("NVIDIA_REQUIRE_JETPACK"))
      requirements[name] = value;
  // The hook takes an image with only this for one from before there were requirements.
  if (const auto cuda = parse_version(image.variable("CUDA_VERSION"));
      cuda && image.variable("NVIDIA_REQUIRE_CUDA").empty())
    requirements["CUDA_VERSION"] = fmt::format("cuda>={}", *cuda);
  return requirements;
}

bool is_set(const ImageSettings& image, const std::string& name, const std::string& old_name) {
  return image.variable(image.environment.contains(name) ? name : old_name) == "1";
}

}  // namespace

std::vector<UnmetRequirement> unmet_requirements(const ImageSettings& image,
                                                 const fleet::Pool& pool) {
  const std::vector<Machine> machines = machines_of(pool);
  std::vector<UnmetRequirement> unmet;
  for (const auto& [variable, value] : requirements_of(image)) {
    try {
      const size_t met = std::ranges::count_if(machines, std::bind_front(meets, value));
      if (met != machines.size())
        unmet.push_back({variable, value, met == 0 ? Fit::no : Fit::unknown});
    } catch (const std::invalid_argument&) {
      unmet.push_back({variable, value, Fit::no, true});
    }
  }
  return unmet;
}

Version least_cuda_required(const ImageSettings& image, const fleet::Pool& pool) {
  fleet::Pool upgraded = pool;
  Version least;
  for (const CudaRelease& release : known_releases() | std::views::reverse) {
    upgraded.driver = Driver::from_branch(release.branch);
    upgraded.driver_text = std::to_string(release.branch);
    if (!unmet_requirements(image, upgraded).empty()) return least;
    least = release.cuda;
  }
  return {};
}

bool switches_to_compat(const ImageSettings& image, const fleet::Pool& pool) {
  if (!image.compat || pool.driver.branch == 0 || image.compat->branch <= pool.driver.branch)
    return false;
  const std::vector<int>& hosts = image.compat->host_branches;
  return hosts.empty() || std::ranges::count(hosts, pool.driver.branch) != 0;
}

Device device_in(const ImageSettings& image, const fleet::Pool& pool, Device device) {
  if (switches_to_compat(image, pool) && pool.product_line() == ProductLine::data_center)
    device = fleet::with_compat(device, image.compat->cuda);
  device.jit_enabled &= !is_set(image, "CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT");
  return device;
}

bool forces_jit(const ImageSettings& image) {
  return is_set(image, "CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT");
}

}  // namespace cubinet::audit
