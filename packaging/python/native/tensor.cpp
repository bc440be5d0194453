#include "tensor.h"

#include <algorithm>
#include <span>
#include <string_view>

namespace cubinet::python {
namespace {

// The layouts of dlpack.h. An unversioned capsule starts with the first.
struct DlTensor {
  uint64_t data;
  int32_t device[2];
  int32_t rank;
  uint32_t dtype;
  const int64_t* shape;
  const int64_t* strides;
  uint64_t byte_offset;
};

struct VersionedDlTensor {
  static constexpr uint64_t read_only = 1;
  static constexpr uint64_t is_copy = 2;

  uint32_t major;
  uint32_t minor;
  void* owner[2];
  uint64_t flags;
  DlTensor tensor;
};

bool is_contiguous(const DlTensor& tensor) {
  if (!tensor.strides) return true;
  const std::span shape(tensor.shape, tensor.rank);
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis])
    if (tensor.strides[axis] != expected && shape[axis] != 1)
      return std::ranges::count(shape, 0) != 0;
  return true;
}

Memory memory_of(const DlTensor& tensor, bool is_read_only, const Object& dtypes) {
  return {tensor.data + tensor.byte_offset, dtypes[Object::number(tensor.dtype)],
          is_contiguous(tensor), is_read_only};
}

struct Exported {
  const DlTensor* tensor = nullptr;  // null if the version is too new
  bool is_read_only = false;
};

// The capsule is never marked as used, so it stays the tensor's owner.
Exported open_capsule(const Object& capsule) {
  const char* name = failed() ? nullptr : PyCapsule_GetName(capsule.get());
  const void* managed = failed() ? nullptr : PyCapsule_GetPointer(capsule.get(), name);
  if (!managed || !name) return {};
  if (name == std::string_view("dltensor")) return {static_cast<const DlTensor*>(managed)};

  const auto* versioned = static_cast<const VersionedDlTensor*>(managed);
  if (name != std::string_view("dltensor_versioned") || versioned->major != 1) return {};
  // What is written to a copy is lost.
  constexpr uint64_t unwritable = VersionedDlTensor::read_only | VersionedDlTensor::is_copy;
  return {&versioned->tensor, (versioned->flags & unwritable) != 0};
}

}  // namespace

driver::Stream as_stream(const Object& handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python passes handles as numbers
  return reinterpret_cast<driver::Stream>(handle.as_number());
}

Object handle_of(driver::Stream stream) {
  return Object::number(reinterpret_cast<uintptr_t>(stream));
}

Tensor read_description(const Object& description) {
  Tensor tensor;
  if (const Object device = description[0]; !device.is_none()) tensor.device = device.as_number();
  if (description.size() == 1) return tensor;
  if (const Object stream = description[1]; !stream.is_none()) tensor.stream = as_stream(stream);
  tensor.memory = {description[2].as_number(), description[3], description[4].is_true(),
                   description[5].is_true()};
  return tensor;
}

std::optional<Memory> read_capsule(const Object& capsule, const Object& dtypes) {
  const auto [tensor, is_read_only] = open_capsule(capsule);
  if (!tensor) return std::nullopt;
  return memory_of(*tensor, is_read_only, dtypes);
}

}  // namespace cubinet::python

using namespace cubinet::python;

// For a tensor map: the address, the dtype, its size, and the bytes of the shape and the strides.
// None, if the version is too new.
extern "C" CUBINET_API PyObject* cubinet_python_capsule_layout(PyObject* capsule,
                                                               PyObject* dtypes) {
  const DlTensor* tensor = open_capsule(Object::borrow(capsule)).tensor;
  if (!tensor) return failed() ? nullptr : Object::borrow(&_Py_NoneStruct).release();
  const auto bytes_of = [&](const int64_t* list) {
    return Object::from(PyBytes_FromStringAndSize, reinterpret_cast<const char*>(list),
                        list ? tensor->rank * sizeof *list : 0);
  };
  const Memory memory = memory_of(*tensor, /*is_read_only=*/false, Object::borrow(dtypes));
  const uint8_t bits = tensor->dtype >> 8;
  return Object::from(PyTuple_Pack, 5, Object::number(memory.address).get(), memory.dtype.get(),
                      Object::number(bits / 8).get(), bytes_of(tensor->shape).get(),
                      bytes_of(tensor->strides).get())
      .release();
}
