// A tensor as a launch sees it, from one of the readers of _tensors.py or from a DLPack capsule.
#pragma once

#include <optional>

#include "driver.h"
#include "python_api.h"

namespace cubinet::python {

struct Memory {
  uint64_t address = 0;
  Object dtype;  // as NumPy names it
  bool is_contiguous = true;
  bool is_read_only = false;
};

struct Tensor {
  std::optional<Memory> memory;  // none until DLPack, which must be told the stream, exports it
  std::optional<int> device;     // none if the address decides
  std::optional<driver::Stream> stream;  // the producer's, if it names one
};

driver::Stream as_stream(const Object& handle);
Object handle_of(driver::Stream stream);

Tensor read_description(const Object& description);

// `dtypes` gives a name for the bytes of a DLDataType. Nothing, if the version is too new.
std::optional<Memory> read_capsule(const Object& capsule, const Object& dtypes);

}  // namespace cubinet::python
