#include "fleet/plan/compression.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::fleet {

CompressionChoice choose_compression(const std::vector<Pool>& pools,
                                     const toolkit::Toolkit& toolkit, Storage storage) {
  if (storage == Storage::compact)
    return {Compression::none, "storage is compact, and the loader expands the image"};
  const std::string cuda = "CUDA " + to_string(toolkit.version);
  if (!toolkit.has_compress_mode) return {Compression::lz4, cuda + " has no other"};

  for (const Pool& pool : pools)
    if (judge(toolkit.traits(pool.target(), Compression::zstd), pool.device()) !=
        judge(toolkit.traits(pool.target(), Compression::lz4), pool.device()))
      return {Compression::lz4, fmt::format("pool `{}` has {}, too old for zstd", pool.name,
                                            describe(pool.device().driver))};

  const auto unstated =
      std::ranges::find_if(pools, [](const Pool& pool) { return !pool.driver.stated(); });
  if (unstated == pools.end()) return {Compression::zstd, "every pool's driver reads it"};
  if (least_cuda(toolkit.traits(unstated->target(), Compression::zstd), 0) ==
      cuda_for_cubins_of(toolkit.version))
    return {Compression::zstd, "every driver that loads " + cuda + " code reads it"};
  return {
      Compression::lz4,
      fmt::format("pool `{}` states no driver, and older ones cannot read zstd", unstated->name)};
}

}  // namespace cubinet::fleet
