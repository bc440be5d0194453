#include "decoder/decode.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <cstdint>

namespace cubinet {
namespace {

// Faulting fresh pages in one by one costs as much as the decoding. A kernel may refuse either.
void prefault(void* memory, size_t size) {
  constexpr size_t huge_page = size_t{2} << 20;
  if (size < huge_page) return;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory) % page;
  char* start = static_cast<char*>(memory) + skipped;
  const size_t length = (size - skipped) / page * page;
  madvise(start, length, MADV_HUGEPAGE);
#ifdef MADV_POPULATE_WRITE
  madvise(start, length, MADV_POPULATE_WRITE);
#endif
}

}  // namespace

int decode_zstd(void* out, size_t out_size, const void* frame, size_t frame_size, const void* base,
                size_t base_size) {
  if (ZSTD_getFrameContentSize(frame, frame_size) != out_size) return 1;
  prefault(out, out_size);
  ZSTD_DCtx* context = ZSTD_createDCtx();
  if (!context) return -1;
  size_t result = ZSTD_DCtx_refPrefix(context, base, base_size);
  if (ZSTD_isError(result) == 0)
    result = ZSTD_decompressDCtx(context, out, out_size, frame, frame_size);
  ZSTD_freeDCtx(context);
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) return -1;
  return result == out_size ? 0 : 1;
}

}  // namespace cubinet
