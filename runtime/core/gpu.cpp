#include "core/gpu.h"

#include <algorithm>

namespace cubinet {

const Generation* find_generation(int sm) {
  const auto generations = known_generations();
  const auto found = std::ranges::find(generations, sm, &Generation::sm);
  return found == generations.end() ? nullptr : &*found;
}

}  // namespace cubinet
