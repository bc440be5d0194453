// Linking this object is all that a program does to read compact bundles.
#include <cubinet/cubinet.h>

#include "decoder/decode.h"

// The linker is asked for it by name. It runs before the program's own constructors, which may
// open a bundle.
extern "C" [[gnu::constructor(101)]] void cubinet_decoder() {
  cubinet_set_decoder(cubinet::decode_zstd);
}
