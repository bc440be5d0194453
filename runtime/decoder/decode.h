// zstd for compact storage. The tool calls it too, so that it reads what the loader reads.
#pragma once

#include <cstddef>

namespace cubinet {

// A cubinet_decoder_function.
int decode_zstd(void* out, size_t out_size, const void* frame, size_t frame_size, const void* base,
                size_t base_size);

}  // namespace cubinet
