#include "audit/judge/host.h"

#include <algorithm>

#include "audit/codes.h"
#include "audit/judge/container.h"
#include "core/gpu.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using State = NeededLibrary::State;

HostObstacle wrong_cpu(const FoundFile& file, const std::string& cpu) {
  return {.code = code::wrong_cpu,
          .clause = fmt::format("it is built for {}, and not for {}", file.machine, cpu),
          .help = "use a build for " + cpu};
}

std::optional<HostObstacle> old_driver(const HostNeeds& host, const Device& device) {
  const Version needed{host.cuda_major, 0};
  if (!device.driver.stated() || device.driver.cuda >= needed) return std::nullopt;
  return HostObstacle{
      .code = code::driver_obstacle,
      .verdict = device.driver.cuda_limit >= needed ? Verdict::unknown : Verdict::fails,
      .clause = "it needs " + describe_driver_for(needed),
      .notes = {"it " + host.cuda_evidence},
      .cuda = needed};
}

// With kernels of its own, a file is judged by those.
std::optional<HostObstacle> dropped_gpu(const FoundFile& file, int sm) {
  const Generation* generation = find_generation(sm);
  const int major = file.host.cuda_major;
  if (file.host.compiler != "NVRTC" || !generation || generation->sm == thor_old_sm ||
      !generation->last_toolkit.known() || major <= generation->last_toolkit.major)
    return std::nullopt;
  return HostObstacle{
      .code = code::no_usable_image,
      .clause =
          fmt::format("it compiles with NVRTC {}, which has dropped {}", major, generation->name),
      .help = fmt::format("use a build for CUDA {}", generation->last_toolkit.major)};
}

std::optional<HostObstacle> bad_library(const NeededLibrary& needed, const Inventory& inventory) {
  if (needed.state <= State::outside) return std::nullopt;
  HostObstacle obstacle{.code = code::missing_library,
                        .help = fmt::format("install the package that has `{}`", needed.name)};
  if (needed.state == State::missing) {
    obstacle.clause = fmt::format("it needs `{}`, which is nowhere on this system", needed.name);
    obstacle.lacks_add_on = needed.library.series == CudaLibrary::Series::add_on;
    return obstacle;
  }
  const FoundFile& provider = inventory.files[*needed.provider];
  if (needed.state == State::other_major) {
    obstacle.clause =
        fmt::format("it needs `{}`, and there is only `{}`", needed.name, provider.host.soname);
    obstacle.notes = {"found " + name_provider(provider)};
    obstacle.help = fmt::format("use a build for `{}`, or {}", provider.host.soname, obstacle.help);
    return obstacle;
  }
  const auto quoted = [](const std::string& symbol) { return '`' + symbol + '`'; };
  obstacle.clause = fmt::format("it needs a newer `{}`", needed.name);
  obstacle.notes = {"the linker finds " + provider.path(),
                    fmt::format("{} lacks {}", name_provider(provider),
                                list_in_words(transformed(needed.symbols, quoted), 2))};
  obstacle.help = "upgrade that library, or take it off the search path";
  return obstacle;
}

HostObstacle refused_image(const UnmetRequirement& unmet, Version least) {
  constexpr size_t most = 80;
  HostObstacle obstacle{
      .code = code::image_requirement,
      .verdict = unmet.fit == Fit::no ? Verdict::fails : Verdict::unknown,
      .clause = fmt::format("its {} is not met", unmet.variable),
      .notes = {fmt::format("NVIDIA's container hook requires `{}{}`", unmet.value.substr(0, most),
                            unmet.value.size() > most ? "..." : "")},
      .help = "correct the variable"};
  if (unmet.is_malformed) {
    obstacle.clause = fmt::format("its {} is malformed", unmet.variable);
  } else if (unmet.fit == Fit::unknown) {
    obstacle.clause = fmt::format("its {} depends on the brand or exact driver", unmet.variable);
    obstacle.help = "give the pool's product and its driver's full version, or try the image there";
  } else {
    obstacle.help =
        (least.known() ? fmt::format("move to {} or later, ", describe_driver_for(least)) : "") +
        "use another base image, or set NVIDIA_DISABLE_REQUIRE=1 in it";
  }
  return obstacle;
}

std::vector<HostObstacle> obstacles_of_image(const ImageSettings& image, const fleet::Pool& pool) {
  std::vector<HostObstacle> obstacles;
  for (const UnmetRequirement& unmet : unmet_requirements(image, pool))
    obstacles.push_back(refused_image(unmet, least_cuda_required(image, pool)));
  if (switches_to_compat(image, pool) && pool.product_line() == fleet::ProductLine::geforce)
    obstacles.push_back(
        {.code = code::forward_compatibility,
         .verdict = Verdict::unknown,
         .clause = "its forward-compatibility driver does not work on GeForce",
         .notes = {fmt::format("the container hook may use {}, and CUDA then gives error 804",
                               image.compat->path)},
         .help = fmt::format("move to driver {} or later, or remove that folder from the image",
                             image.compat->branch)});
  return obstacles;
}

}  // namespace

std::vector<HostObstacle> find_host_obstacles(const FoundFile& file, const Inventory& inventory,
                                              const fleet::Pool& pool, const Device& device,
                                              const std::string& cpu) {
  if (!cpu.empty() && !file.machine.empty() && file.machine != cpu) return {wrong_cpu(file, cpu)};
  if (file.kind == FileKind::image)
    return obstacles_of_image(inventory.images.at(file.location.image), pool);

  std::vector<HostObstacle> obstacles;
  // The first says enough: a file for the wrong CUDA lacks every one of its libraries.
  for (const NeededLibrary& needed : file.host.libraries)
    if (const auto obstacle = bad_library(needed, inventory);
        obstacle && (obstacles.empty() || obstacles[0].lacks_add_on))
      obstacles = {*obstacle};
  if (const auto obstacle = old_driver(file.host, device)) obstacles.push_back(*obstacle);
  if (!file.may_have_kernels())
    if (const auto obstacle = dropped_gpu(file, pool.sm)) obstacles.push_back(*obstacle);
  return obstacles;
}

std::string name_provider(const FoundFile& provider) {
  return fmt::format("`{}`{}", provider.base_name(),
                     provider.package ? " of " + provider.package->label() : "");
}

}  // namespace cubinet::audit
