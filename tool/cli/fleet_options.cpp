#include "cli/fleet_options.h"

#include "fleet/codes.h"
#include "util/mistakes.h"

namespace cubinet::cli {

void FleetOptions::declare(CommandLine& line) {
  line.text("--fleet", "FILE", file,
            "A fleet.toml, nvidia-smi's CSV, kubectl's node list or an architecture list");
  line.list("--gpu", "NAME[@DRIVER]", gpus, "One pool, such as A100@535 or sm_90a; repeatable");
  line.text("--arch", "LIST", architectures,
            "Architectures as CMake, PyTorch or nvcc spells them, taken literally");
}

std::optional<fleet::Fleet> FleetOptions::resolve() const {
  const auto refuse_to_combine = [](const std::string& what) {
    misuse("an architecture list cannot be combined with " + what,
           "give either the list, which is taken literally, or the GPUs");
  };
  if (!architectures.empty()) {
    if (!file.empty() || !gpus.empty()) refuse_to_combine("`--fleet` or `--gpu`");
    return fleet::parse_architectures(architectures);
  }
  if (file.empty()) return gpus.empty() ? std::nullopt : std::optional(fleet::parse_gpus(gpus));

  fleet::Fleet fleet;
  fleet::Fleet more;
  Mistakes mistakes;
  mistakes.attempt([&] { fleet = fleet::read_fleet(file); });
  mistakes.attempt([&] { more = fleet::parse_gpus(gpus); });
  mistakes.throw_if_any();
  if (fleet.is_architecture_list() && !gpus.empty()) refuse_to_combine("`--gpu`");
  for (fleet::Pool& pool : more.pools) fleet::add_pool(fleet, std::move(pool));
  return fleet;
}

fleet::Fleet FleetOptions::require() const {
  if (auto fleet = resolve()) return std::move(*fleet);
  throw_error(code::no_fleet, "no fleet was given",
              "name the GPUs with `--gpu A100 --gpu H100@580`, `--fleet fleet.toml` or "
              "`--arch '80;90'`");
}

}  // namespace cubinet::cli
