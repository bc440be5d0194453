#include "decoder/decode.h"

#include <zstd.h>
#include <zstd_errors.h>

namespace cubinet {

int decode_zstd(void* out, size_t size, const void* frame, size_t frame_size, const void* base,
                size_t base_size) {
  if (ZSTD_getFrameContentSize(frame, frame_size) != size) return 1;
  ZSTD_DCtx* context = ZSTD_createDCtx();
  if (!context) return -1;
  size_t result = ZSTD_DCtx_refPrefix(context, base, base_size);
  if (ZSTD_isError(result) == 0)
    result = ZSTD_decompressDCtx(context, out, size, frame, frame_size);
  ZSTD_freeDCtx(context);
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) return -1;
  return result == size ? 0 : 1;
}

}  // namespace cubinet
