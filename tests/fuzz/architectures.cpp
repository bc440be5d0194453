// Architecture lists, `--gpu` values and fleet files.
#include <set>

#include "fleet/fleet.h"
#include "fuzz/entry_points.h"
#include "util/text.h"

namespace cubinet::fuzz {
namespace {

bool is_sound(const std::optional<fleet::Fleet>& fleet) {
  if (!fleet) return false;
  require(!fleet->pools.empty(), "a fleet has a pool");
  std::set<std::string> names;
  for (const fleet::Pool& pool : fleet->pools) {
    require(names.insert(pool.name).second, "pools have names of their own");
    require(parse_target(to_string(pool.target())) == pool.target(), "a pool has a real target");
  }
  if (fleet->is_architecture_list()) {
    std::string list;
    for (const Target& target : fleet->targets) list += to_string(target) + ';';
    require(fleet::parse_architectures(list).targets == fleet->targets,
            "a list reads back as written");
  }
  return true;
}

}  // namespace

bool architectures(std::string_view input) {
  const std::string first_line(input.substr(0, input.find('\n')));
  is_sound(unless<Error>([&] { return fleet::parse_gpus({first_line}); }));
  is_sound(unless<Error>([&] { return fleet::parse_architectures(first_line); }));
  return is_sound(unless<Error>([&] { return fleet::parse_fleet(input, "input"); }));
}

}  // namespace cubinet::fuzz
