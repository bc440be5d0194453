#include "core/gpu.h"

#include <algorithm>
#include <iterator>

namespace cubinet {
namespace {

// Where a first driver is uncertain (10.3, 11.0, 12.1) the table has the earliest
// possible one, so that it never refuses a pool that exists.
// clang-format off
constexpr Generation generations[] = {
    // sm  name         first    last  KiB  tegra
    {35,  "Kepler",    {7, 0},  470,  48,  false},
    {37,  "Kepler",    {7, 0},  470,  48,  false},
    {50,  "Maxwell",   {7, 0},  580,  48,  false},
    {52,  "Maxwell",   {7, 0},  580,  48,  false},
    {53,  "Maxwell",   {7, 0},  580,  48,  true},
    {60,  "Pascal",    {8, 0},  580,  48,  false},
    {61,  "Pascal",    {8, 0},  580,  48,  false},
    {62,  "Pascal",    {8, 0},  580,  48,  true},
    {70,  "Volta",     {9, 0},  580,  96,  false},
    {72,  "Volta",     {10, 0}, 580,  96,  true},
    {75,  "Turing",    {10, 0}, 0,    64,  false},
    {80,  "Ampere",    {11, 0}, 0,    163, false},
    {86,  "Ampere",    {11, 1}, 0,    99,  false},
    {87,  "Ampere",    {11, 4}, 0,    163, true},
    {88,  "Ampere",    {13, 0}, 0,    99,  true},  // no known product; nvlink treats it as Orin
    {89,  "Ada",       {11, 8}, 0,    99,  false},
    {90,  "Hopper",    {11, 8}, 0,    227, false},
    {100, "Blackwell", {12, 8}, 0,    227, false},
    {101, "Blackwell", {12, 8}, 0,    227, true},
    {103, "Blackwell", {12, 8}, 0,    227, false},
    {110, "Blackwell", {12, 8}, 0,    227, true},
    {120, "Blackwell", {12, 8}, 0,    99,  false},
    {121, "Blackwell", {12, 8}, 0,    99,  false},
};
// clang-format on

}  // namespace

std::span<const Generation> known_generations() { return generations; }

const Generation* find_generation(int sm) {
  const auto found = std::ranges::find(generations, sm, &Generation::sm);
  return found == std::end(generations) ? nullptr : found;
}

}  // namespace cubinet
