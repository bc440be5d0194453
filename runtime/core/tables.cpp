#include "core/tables.h"

namespace cubinet {

std::span<const CudaRelease> known_releases() { return tables::releases; }
std::span<const Generation> known_generations() { return tables::generations; }

}  // namespace cubinet
