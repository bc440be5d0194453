// The warm path of Kernel.launch, which in Python would cost several times the launch itself.
//
// It checks the arguments and lays them out, and orders the launch among the tensors' streams. What
// a type means, how a framework is read and what becomes of an unusual value is left to Python.
//
// A fault of the caller's is raised as Unsuitable, and cubinet_python_culprit() says whose it is.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <vector>

#include "tensor.h"

namespace cubinet::python {
namespace {

// In place of an argument's index.
constexpr int the_stream = -1;
constexpr int the_call = -2;

thread_local int last_culprit = the_call;

// What _launch.py and _parameters.py provide.
struct Hooks {
  Object module;
  Object unsuitable = module.attribute("Unsuitable");
  Object tensor_map = module.attribute("TensorMap");
  Object readers = module.attribute("READERS");
  Object dlpack_dtypes = module.attribute("DLPACK_DTYPES");
  Object export_dlpack = module.attribute("export_dlpack");
  Object stream_handle = module.attribute("stream_handle");
  Object prepare_to_hold = module.attribute("prepare_to_hold");
  Object hold = module.attribute("hold");
  Object raise_driver_error = module.attribute("raise_driver_error");
};

enum class Kind { other, pointer, signed_integer, unsigned_integer, floating };

struct Parameter {
  Object converter;
  Object pack = converter.attribute("pack");
  Kind kind = static_cast<Kind>(converter.attribute("kind").as_number());
  size_t size = converter.attribute("size").as_number();
  // For a pointer.
  Object dtypes = converter.attribute("dtypes");
  uint64_t alignment = converter.attribute("alignment").as_number();
  bool is_written = converter.attribute("is_written").is_true();
};

struct Launcher {
  cubinet_bundle* bundle;
  cubinet_kernel* kernel;
  Hooks hooks;
  std::vector<Parameter> parameters;
  std::vector<size_t> sizes;
  size_t total_size = 0;
};

// Every host is little-endian, so an integer's first bytes are those of a narrower one.
bool store_integer(const Object& value, const Parameter& parameter, char* out) {
  int overflow = 0;
  const long long number = PyLong_AsLongLongAndOverflow(value.get(), &overflow);
  const bool is_signed = parameter.kind == Kind::signed_integer;
  const size_t bits = std::min<size_t>(8 * parameter.size - (is_signed ? 1 : 0), 63);
  std::memcpy(out, &number, parameter.size);
  return overflow == 0 && (number >> bits == 0 || (is_signed && number >> bits == -1));
}

bool store_float(const Object& value, const Parameter& parameter, char* out) {
  const double wide = PyFloat_AsDouble(value.get());
  if (parameter.size == sizeof wide) {
    std::memcpy(out, &wide, sizeof wide);
    return true;
  }
  if (std::abs(wide) > FLT_MAX) return false;
  const auto narrow = static_cast<float>(wide);
  std::memcpy(out, &narrow, sizeof narrow);
  return true;
}

// Returns false unless the value is a plain one that fits.
bool store_plainly(const Object& value, const Object& type, const Parameter& parameter, char* out) {
  switch (parameter.kind) {
    case Kind::signed_integer:
    case Kind::unsigned_integer:
      return type.get() == &PyLong_Type && store_integer(value, parameter, out);
    case Kind::floating:
      return type.get() == &PyFloat_Type && store_float(value, parameter, out);
    case Kind::pointer:
      return value.is_none();
    case Kind::other:
      break;
  }
  return false;
}

class Launch {
 public:
  // The call is (arguments, grid, work, block, cluster, shared_memory, stream, strided).
  Launch(const Launcher& launcher, const Object& call)
      : launcher_(launcher),
        hooks_(launcher.hooks),
        owners_(call[0]),
        allows_strides_(call[7].is_true()),
        values_(launcher.total_size) {
    read_dimensions(call);
    if (const Object stream = call[6]; !stream.is_none() && blame(the_stream))
      stream_ = as_stream(hooks_.stream_handle(stream));
    addresses_.reserve(launcher.parameters.size());
    for (int index = 0; index < std::ssize(launcher.parameters) && blame(index); ++index)
      read_argument(index, owners_[index]);
  }

  int culprit() const { return culprit_; }

  cubinet_status run() {
    request_.stream = stream_.value_or(nullptr);
    if (failed()) return CUBINET_OK;
    bool must_hold = false;
    if (!tensors_.empty()) {
      int device = 0;
      if (const auto status =
              cubinet_bundle_stream_device(launcher_.bundle, request_.stream, &device))
        return status;
      for (const Argument& each : tensors_)
        if (blame(each.index)) check_device(each.tensor, device);
      must_hold = order_after_producers();
      if (must_hold) hooks_.prepare_to_hold();
    }
    if (failed()) return CUBINET_OK;

    // A first launch may compile, and any launch waits while the GPU's queue is full.
    void* thread = PyEval_SaveThread();
    const cubinet_status status = cubinet_kernel_launch(
        launcher_.kernel, &request_, addresses_.data(), launcher_.sizes.data(), addresses_.size());
    PyEval_RestoreThread(thread);
    if (status == CUBINET_OK && must_hold) hold_owners();
    return status;
  }

 private:
  struct Argument {
    int index;
    Object value;
    char* out;  // null for the tensor behind a map, which has its address already
    Tensor tensor;
  };

  // Returns false, and keeps the earlier culprit, once there is an error.
  bool blame(int culprit) {
    if (!failed()) culprit_ = culprit;
    return !failed();
  }

  void check(driver::Result result, const char* problem) const {
    if (result != 0)
      hooks_.raise_driver_error(Object::from(PyUnicode_FromString, problem),
                                Object::from(PyUnicode_FromString, driver::name_of(result)),
                                Object::number(result));
  }

  void read_dimensions(const Object& call) {
    if (failed()) return;
    request_.shared_memory = call[5].as_number();
    if (read_extent(call[1], request_.grid) && read_extent(call[2], request_.work) &&
        read_extent(call[3], request_.block) && read_extent(call[4], request_.cluster))
      return;
    if (PyErr_ExceptionMatches(PyExc_Exception) != 0) PyErr_Clear();
    hooks_.unsuitable.raise(
        "a dimension or `shared_memory` is negative, too large or not an integer\n"
        "  help: give `grid`, `work`, `block` and `cluster` as one to three integers of 32 bits");
  }

  static bool read_extent(const Object& given, cubinet_dim3& extent) {
    if (given.is_none()) return !failed();
    const bool is_sequence = given.is_sequence();
    const ssize_t count = is_sequence ? given.size() : 1;
    if (count < 1 || count > 3) return false;
    uint64_t n[] = {1, 1, 1};
    for (ssize_t i = 0; i < count; ++i) n[i] = (is_sequence ? given[i] : given).as_number();
    extent = {static_cast<uint32_t>(n[0]), static_cast<uint32_t>(n[1]),
              static_cast<uint32_t>(n[2])};
    return !failed() && std::ranges::max(n) <= UINT32_MAX;
  }

  void read_argument(int index, const Object& value) {
    const Parameter& parameter = launcher_.parameters[index];
    char* out = values_.data() + std::exchange(offset_, offset_ + parameter.size);
    addresses_.push_back(out);
    const Object type = value.type();
    if (failed() || store_plainly(value, type, parameter, out)) return;

    // For a tensor of a new type, `pack` finds a reader and gives no bytes.
    Object reader = parameter.kind == Kind::pointer ? hooks_.readers[type] : Object();
    if (parameter.kind != Kind::pointer || reader.is_none()) {
      if (const Object bytes = parameter.pack(value); !bytes.is_none()) {
        if (!failed()) std::memcpy(out, PyBytes_AsString(bytes.get()), parameter.size);
        if (type.get() == hooks_.tensor_map.get()) {
          const Object mapped = value.attribute("tensor");
          add_tensor(index, mapped, hooks_.readers[mapped.type()], nullptr);
        }
        return;
      }
      reader = hooks_.readers[type];
    }
    add_tensor(index, value, reader, out);
  }

  void add_tensor(int index, const Object& value, const Object& reader, char* out) {
    const Argument& added =
        tensors_.emplace_back(index, value, out, read_description(reader(value)));
    if (added.tensor.memory) store_address(added, *added.tensor.memory);
    if (!stream_) stream_ = added.tensor.stream;
  }

  void store_address(const Argument& argument, const Memory& memory) const {
    if (!argument.out) return;
    const Parameter& parameter = launcher_.parameters[argument.index];
    const Object& unsuitable = hooks_.unsuitable;
    if (parameter.dtypes.is_true() && !parameter.dtypes.contains(memory.dtype))
      unsuitable.raise("has elements of %S\n  help: give a tensor of %S", memory.dtype.get(),
                       parameter.dtypes[0].get());
    if (!memory.is_contiguous && !allows_strides_)
      unsuitable.raise(
          "is not contiguous\n"
          "  help: give a contiguous copy, or `strided=True` if the kernel is told the strides");
    if (memory.is_read_only && parameter.is_written)
      unsuitable.raise("is read-only\n  help: give a writable tensor, or make the parameter const");
    if (memory.address % parameter.alignment != 0)
      unsuitable.raise("is not aligned to %d bytes\n  help: give a copy of it",
                       static_cast<int>(parameter.alignment));
    std::memcpy(argument.out, &memory.address, sizeof memory.address);
  }

  void check_device(const Tensor& tensor, int device) const {
    int owner = tensor.device.value_or(device);
    if (!tensor.device && tensor.memory && tensor.memory->address != 0)
      check(driver::find_owner(tensor.memory->address, device, owner),
            "cannot tell which GPU an array is on");
    if (owner == driver::host_only)
      hooks_.unsuitable.raise("is in no GPU's memory\n  help: copy it to the GPU");
    else if (owner != device)
      hooks_.unsuitable.raise(
          "is on GPU %d, and the launch is on GPU %d\n"
          "  help: make GPU %d the current one, give a stream of it, or copy the tensor",
          owner, device, owner);
  }

  // Returns whether the tensors must be held until the kernel has run.
  bool order_after_producers() {
    driver::Stream stream = request_.stream;
    std::erase_if(tensors_, [&](const Argument& each) { return each.tensor.stream == stream; });
    if (tensors_.empty()) return false;

    // A graph cannot wait for other work, and its tensors are the caller's to keep.
    const bool is_capturing = driver::is_capturing(stream);
    driver::Stream awaited = stream;
    for (const Argument& each : tensors_) {
      if (!blame(each.index)) break;
      driver::Stream producer = each.tensor.stream.value_or(awaited);
      if (!each.tensor.memory) export_dlpack(each, is_capturing);
      if (!is_capturing && std::exchange(awaited, producer) != producer)
        check(driver::wait_for(stream, producer), "cannot wait for a tensor's stream");
    }
    return !is_capturing;
  }

  void export_dlpack(const Argument& argument, bool is_capturing) {
    const Object capsule = is_capturing
                               ? hooks_.export_dlpack(argument.value)
                               : hooks_.export_dlpack(argument.value, handle_of(request_.stream));
    owners_ = Object::from(PyTuple_Pack, 2, owners_.get(), capsule.get());
    if (const std::optional<Memory> memory = read_capsule(capsule, hooks_.dlpack_dtypes))
      store_address(argument, *memory);
    else
      hooks_.unsuitable.raise("uses an unknown version of DLPack\n  help: upgrade cubinet");
  }

  void hold_owners() const {
    driver::Event event = nullptr;
    check(driver::record_event(request_.stream, request_.stream, event),
          "the kernel was launched, but no event can follow it");
    hooks_.hold(Object::from(PyTuple_Pack, 3, handle_of(request_.stream).get(),
                             Object::number(reinterpret_cast<uintptr_t>(event)).get(),
                             owners_.get()));
  }

  const Launcher& launcher_;
  const Hooks& hooks_;
  Object owners_;  // the arguments, and later their capsules too
  bool allows_strides_;
  int culprit_ = the_call;
  cubinet_launch request_{.struct_size = sizeof request_};
  std::optional<driver::Stream> stream_;
  std::vector<char> values_;
  size_t offset_ = 0;
  std::vector<const void*> addresses_;
  std::vector<Argument> tensors_;
};

Launcher* launcher_in(PyObject* capsule) {
  return static_cast<Launcher*>(PyCapsule_GetPointer(capsule, nullptr));
}

// Returns the runtime's status, unless it raises.
PyObject* launch(PyObject* self, PyObject* call) {
  Launch launch(*launcher_in(self), Object::borrow(call));
  const cubinet_status status = launch.run();
  last_culprit = launch.culprit();
  return Object::number(status).release();
}

}  // namespace
}  // namespace cubinet::python

using namespace cubinet::python;

extern "C" {

CUBINET_API PyObject* cubinet_python_launcher(cubinet_bundle* bundle, cubinet_kernel* kernel,
                                              PyObject* hooks, PyObject* converters) {
  static PyMethodDef method{"launch", launch, PyMethodDef::takes_a_tuple};
  auto* launcher = new Launcher{bundle, kernel, {Object::borrow(hooks)}};
  const Object all = Object::borrow(converters);
  for (ssize_t i = 0; i < all.size(); ++i) {
    launcher->parameters.push_back({all[i]});
    launcher->total_size += launcher->sizes.emplace_back(launcher->parameters.back().size);
  }
  const Object self = Object::from(
      PyCapsule_New, launcher, nullptr, +[](PyObject* capsule) { delete launcher_in(capsule); });
  if (failed()) delete launcher;
  return Object::from(PyCFunction_NewEx, &method, self.get(), nullptr).release();
}

// The index of the argument that this thread's last launch was looking at.
CUBINET_API int cubinet_python_culprit() { return last_culprit; }
}
