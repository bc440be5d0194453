#include "core/driver.h"

#include <algorithm>
#include <charconv>
#include <iterator>

namespace cubinet {
namespace {

struct Release {
  int branch;
  Version cuda;
  Version ptx;
};

// From the toolkit release notes and the PTX ISA's release history.
constexpr Release releases[] = {
    {346, {7, 0}, {4, 2}},  {352, {7, 5}, {4, 3}},  {367, {8, 0}, {5, 0}},  {384, {9, 0}, {6, 0}},
    {390, {9, 1}, {6, 1}},  {396, {9, 2}, {6, 2}},  {410, {10, 0}, {6, 3}}, {418, {10, 1}, {6, 4}},
    {440, {10, 2}, {6, 5}}, {450, {11, 0}, {7, 0}}, {455, {11, 1}, {7, 1}}, {460, {11, 2}, {7, 2}},
    {465, {11, 3}, {7, 3}}, {470, {11, 4}, {7, 4}}, {495, {11, 5}, {7, 5}}, {510, {11, 6}, {7, 6}},
    {515, {11, 7}, {7, 7}}, {520, {11, 8}, {7, 8}}, {525, {12, 0}, {8, 0}}, {530, {12, 1}, {8, 1}},
    {535, {12, 2}, {8, 2}}, {545, {12, 3}, {8, 3}}, {550, {12, 4}, {8, 4}}, {555, {12, 5}, {8, 5}},
    {560, {12, 6}, {8, 5}}, {565, {12, 7}, {8, 6}}, {570, {12, 8}, {8, 7}}, {575, {12, 9}, {8, 8}},
    {580, {13, 0}, {9, 0}}, {590, {13, 1}, {9, 1}}, {595, {13, 2}, {9, 2}}, {610, {13, 3}, {9, 3}},
};

constexpr int unbounded = 999;

// Jetson numbers its drivers apart: 540 has shipped as CUDA 12.2 and as 12.6.
constexpr int jetson_branch = 540;

template <typename Predicate>
const Release* first_release(Predicate predicate) {
  const auto found = std::ranges::find_if(releases, predicate);
  return found == std::end(releases) ? nullptr : found;
}

}  // namespace

Driver Driver::from_branch(int branch) {
  const Release* next = first_release([&](const Release& r) { return r.branch >= branch; });
  if (!next) return {branch, newest_known_cuda(), {unbounded, 0}};
  if (next->branch == branch) return {branch, next->cuda, next->cuda};
  const Version least = next == releases ? Version{1, 0} : std::prev(next)->cuda;
  return {branch, least, branch == jetson_branch ? Version{least.major, unbounded} : next->cuda};
}

std::optional<Driver> parse_driver(std::string_view text) {
  int branch = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), branch);
  // Anything smaller is a CUDA version typed in a driver's place.
  if (error != std::errc() || branch < 300 || branch > 9999) return std::nullopt;
  const std::string_view rest = text.substr(end - text.data());
  const bool dotted_numbers = rest.starts_with('.') && !rest.ends_with('.') &&
                              rest.find("..") == std::string_view::npos &&
                              rest.find_first_not_of("0123456789.") == std::string_view::npos;
  if (!rest.empty() && !dotted_numbers) return std::nullopt;
  return Driver::from_branch(branch);
}

std::string describe(const Driver& driver) {
  if (!driver.stated()) return "an unstated driver";
  if (driver.branch == 0) return "a CUDA " + to_string(driver.cuda) + " driver";
  return "driver " + std::to_string(driver.branch) + " (CUDA " + to_string(driver.cuda) +
         (driver.cuda == driver.cuda_limit ? ")" : " or later)");
}

std::optional<int> first_branch_with(Version cuda) {
  const Release* release = first_release([&](const Release& r) { return r.cuda >= cuda; });
  return release ? std::optional(release->branch) : std::nullopt;
}

std::string describe_driver_for(Version cuda) {
  const auto branch = first_branch_with(cuda);
  return branch ? describe(Driver::from_branch(*branch)) : "a driver for CUDA " + to_string(cuda);
}

std::optional<Version> first_cuda_compiling(Version ptx) {
  const Release* release = first_release([&](const Release& r) { return r.ptx >= ptx; });
  return release ? std::optional(release->cuda) : std::nullopt;
}

std::optional<Version> ptx_of_cuda(Version cuda) {
  const Release* release = first_release([&](const Release& r) { return r.cuda == cuda; });
  return release ? std::optional(release->ptx) : std::nullopt;
}

Version newest_known_cuda() { return std::prev(std::end(releases))->cuda; }

}  // namespace cubinet
