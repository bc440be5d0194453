// The cubinet runtime for C++17: cubinet.h with ownership, exceptions and a variadic launch.
//
//   cubinet::Bundle bundle(ops_cubinet);
//   cubinet::Kernel scale = bundle.kernel("scale");
//   scale.launch(cubinet::Launch(stream).grid(blocks).block(256), data, 2.0f, count);
#pragma once

#include <cubinet/cubinet.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

struct CUtensorMap_st;

namespace cubinet {  // NOLINT(modernize-concat-nested-namespaces): that needs C++20
// Keeps these names apart from the library's own, and from a later wrapper's.
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  // Takes this thread's last failure.
  explicit Error(cubinet_status status)
      : std::runtime_error(cubinet_last_error()),
        status_(status),
        driver_error_(cubinet_last_driver_error()) {}

  cubinet_status status() const noexcept { return status_; }
  int driver_error() const noexcept { return driver_error_; }

 private:
  cubinet_status status_;
  int driver_error_;
};

inline void check(cubinet_status status) {
  if (status != CUBINET_OK) throw Error(status);
}

using Stream = CUstream_st*;  // CUstream and cudaStream_t

// Made from up to three integers of any type, or from CUDA's dim3.
class Dim3 : public cubinet_dim3 {
 public:
  // NOLINTBEGIN(modernize-use-constraints): that needs C++20
  template <typename X, typename Y = int, typename Z = int,
            typename = std::enable_if_t<std::is_integral_v<std::common_type_t<X, Y, Z>>>>
  Dim3(X width, Y height = 1, Z depth = 1)
      : cubinet_dim3{narrow(width), narrow(height), narrow(depth)} {}
  // NOLINTEND(modernize-use-constraints)
  template <typename Other, typename = decltype(Other::z)>
  Dim3(const Other& other) : Dim3(other.x, other.y, other.z) {}

 private:
  template <typename Integer>
  static uint32_t narrow(Integer value) {
    if (static_cast<uint64_t>(value) >> 32 != 0)
      throw std::out_of_range("a launch dimension is negative or needs more than 32 bits");
    return static_cast<uint32_t>(value);
  }
};

// What is not set comes from the chosen variant's launch needs.
class Launch {
 public:
  explicit Launch(Stream stream = nullptr) {
    launch_.struct_size = sizeof launch_;
    launch_.stream = stream;
  }

  // As in <<<>>>: in blocks, or in clusters for a kernel with __block_size__.
  Launch& grid(Dim3 size) { return set(launch_.grid, size); }
  Launch& work(Dim3 extent) { return set(launch_.work, extent); }
  Launch& block(Dim3 threads) { return set(launch_.block, threads); }
  Launch& cluster(Dim3 blocks) { return set(launch_.cluster, blocks); }
  Launch& shared_memory(std::size_t bytes) { return set(launch_.shared_memory, bytes); }
  // CUlaunchAttribute or cudaLaunchAttribute values, which must last until the launch.
  Launch& attributes(const void* values, std::size_t count) {
    launch_.attributes = values;
    return set(launch_.attribute_count, count);
  }

  const cubinet_launch* get() const noexcept { return &launch_; }

 private:
  template <typename Member, typename Value>
  Launch& set(Member& member, const Value& value) {
    member = value;
    return *this;
  }

  cubinet_launch launch_{};
};

// Passes as a kernel's CUtensorMap. Bundle::tensor_map makes one.
struct TensorMap : cubinet_tensor_map {
  // For a member of your own struct. A template, so that only its users need cuda.h.
  // NOLINTNEXTLINE(modernize-use-constraints): that needs C++20
  template <typename Cuda, typename = std::enable_if_t<std::is_same_v<Cuda, CUtensorMap_st>>>
  operator Cuda() const noexcept {
    Cuda real;
    std::memcpy(&real, opaque, sizeof opaque);
    return real;
  }
};

// A tensor in GPU memory, and the box of it that one copy moves. Dimensions are innermost first.
// What cannot even be put to the driver, such as a swizzle of 100, throws std::invalid_argument.
class TiledTensor {
 public:
  // Lets a braced list mix integers of any types, such as an int and a size_t.
  struct Number {
    // NOLINTNEXTLINE(modernize-use-constraints): that needs C++20
    template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
    Number(Integer given) noexcept : value(static_cast<std::int64_t>(given)) {}
    std::int64_t value;
  };
  using List = std::initializer_list<Number>;

  TiledTensor(cubinet_element element, const void* address) {
    tensor_.struct_size = sizeof tensor_;
    tensor_.element = element;
    tensor_.address = address;
  }

  TiledTensor& extents(List elements) { return set(tensor_.extents, tensor_.rank, elements); }
  // Leaves out the innermost dimension, whose elements are adjacent.
  TiledTensor& strides(List bytes) { return set(tensor_.strides, stride_count_, bytes); }
  TiledTensor& box(List elements) { return set(tensor_.box, box_rank_, elements); }
  TiledTensor& element_strides(List steps) {
    return set(tensor_.element_strides, step_count_, steps);
  }

  // Each of these takes a number of bytes, or a value of its enum in cubinet.h or cuda.h.
  template <typename Size>
  TiledTensor& interleave(Size size) {
    return choose(tensor_.interleave, size, {0, 16, 32}, "interleave is 0, 16 or 32");
  }
  template <typename Size>
  TiledTensor& swizzle(Size size) {
    return choose(tensor_.swizzle, size, {0, 32, 64, 128}, "swizzle is 0, 32, 64 or 128");
  }
  template <typename Size>
  TiledTensor& l2_promotion(Size size) {
    return choose(tensor_.l2_promotion, size, {0, 64, 128, 256},
                  "L2 promotion is 0, 64, 128 or 256");
  }
  TiledTensor& fill(cubinet_fill value) { return set(tensor_.fill, value); }

  // The C struct has one rank for all its lists, so only here can a missing stride be noticed.
  const cubinet_tiled_tensor* get() const {
    if (stride_count_ + 1 != tensor_.rank) refuse("strides must be one fewer than its extents");
    if (box_rank_ != tensor_.rank) refuse("box must have a size for each extent");
    if (step_count_ != 0 && step_count_ != tensor_.rank)
      refuse("element strides must be as many as its extents");
    return &tensor_;
  }

 private:
  [[noreturn]] static void refuse(const char* rule) {
    throw std::invalid_argument(std::string("a tensor map's ") + rule);
  }

  // The driver numbers the sizes that it offers in order.
  template <typename Enum, typename Size>
  TiledTensor& choose(Enum& member, Size given, List offered, const char* rule) {
    if constexpr (std::is_enum_v<Size>) {
      return set(member, static_cast<Enum>(given));
    } else {
      for (const Number& size : offered)
        if (size.value == Number(given).value)
          return set(member, static_cast<Enum>(&size - offered.begin()));
      refuse(rule);
    }
  }

  template <std::size_t Room>
  TiledTensor& set(std::int64_t (&member)[Room], std::uint32_t& count, List values) {
    if (values.size() > Room) refuse("rank is at most 5");
    for (std::size_t i = 0; i < Room; ++i)
      member[i] = i < values.size() ? values.begin()[i].value : 0;
    return set(count, static_cast<std::uint32_t>(values.size()));
  }

  template <typename Member>
  TiledTensor& set(Member& member, Member value) {
    member = value;
    return *this;
  }

  cubinet_tiled_tensor tensor_{};
  std::uint32_t stride_count_ = 0;
  std::uint32_t box_rank_ = 0;
  std::uint32_t step_count_ = 0;
};

struct KernelParameter {
  const char* type = "";  // "const float*", or "" if it is not known
  std::size_t size = 0;
};

struct Variable {
  void* address = nullptr;
  std::size_t size = 0;
};

struct Handles {
  CUlib_st* library = nullptr;
  CUkern_st* kernel = nullptr;
  CUfunc_st* function = nullptr;
};

struct Prediction {
  cubinet_status status = CUBINET_OK;      // that a launch would give
  const cubinet_choice* choice = nullptr;  // null if none
  cubinet_verdict verdict = CUBINET_VERDICT_FAILS;
  std::string why;
};

// Cheap to copy, and valid as long as its bundle.
class Kernel {
 public:
  explicit Kernel(cubinet_kernel* kernel) noexcept : kernel_(kernel) {}

  const char* name() const noexcept { return cubinet_kernel_name(kernel_); }
  const char* symbol() const noexcept { return cubinet_kernel_symbol(kernel_); }
  const char* module_name() const noexcept { return cubinet_kernel_module(kernel_); }

  std::vector<KernelParameter> parameters() const {
    std::vector<KernelParameter> all;
    std::size_t size = 0;
    while (const char* type = cubinet_kernel_parameter(kernel_, all.size(), &size))
      all.push_back({type, size});
    return all;
  }

  // Arguments are passed as they are. Their sizes are checked, but not their types.
  template <typename... Arguments>
  void launch(const Launch& how, const Arguments&... arguments) const {
    static_assert(!(std::is_array_v<Arguments> || ...), "pass a pointer, not an array");
    // A last element keeps the arrays from being empty.
    const void* const addresses[] = {static_cast<const void*>(std::addressof(arguments))...,
                                     nullptr};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer's own size is what is meant
    const std::size_t sizes[] = {sizeof(Arguments)..., 0};
    check(cubinet_kernel_launch(kernel_, how.get(), addresses, sizes, sizeof...(Arguments)));
  }

  const cubinet_choice& load(Stream stream = nullptr) const {
    const cubinet_choice* choice = nullptr;
    check(cubinet_kernel_load(kernel_, stream, &choice));
    return *choice;
  }

  Variable variable(const std::string& name, Stream stream = nullptr) const {
    Variable found;
    check(cubinet_kernel_variable(kernel_, stream, name.c_str(), &found.address, &found.size));
    return found;
  }

  Handles handles(Stream stream = nullptr) const {
    Handles raw;
    check(cubinet_kernel_handles(kernel_, stream, &raw.library, &raw.kernel, &raw.function));
    return raw;
  }

  // "No image" is an answer here; only a bad question throws.
  Prediction predict(const cubinet_gpu& gpu) const {
    Prediction answer;
    const char* why = "";
    answer.status = cubinet_kernel_predict(kernel_, &gpu, &answer.choice, &answer.verdict, &why);
    if (*why == '\0') check(answer.status);
    answer.why = why;
    return answer;
  }

  // `sm` is 86 for compute capability 8.6, and `driver` is like "550".
  Prediction predict(int sm, const char* driver = nullptr) const {
    cubinet_gpu gpu{};
    gpu.struct_size = sizeof gpu;
    gpu.sm = sm;
    gpu.driver = driver;
    return predict(gpu);
  }

  cubinet_kernel* get() const noexcept { return kernel_; }

 private:
  cubinet_kernel* kernel_;
};

class Bundle {
 public:
  explicit Bundle(const cubinet_embedded& embedded)
      : Bundle(cubinet_bundle_open_embedded, &embedded) {}
  static Bundle from_file(const std::string& path) {
    return Bundle(cubinet_bundle_open_file, path.c_str());
  }
  // The bytes must outlive the bundle.
  static Bundle from_memory(const void* bytes, std::size_t size) {
    return Bundle(cubinet_bundle_open_memory, bytes, size);
  }
  // The file that serves the device best, in the folders of CUBINET_PATH or of `search_path`.
  static Bundle search(const std::string& name, int device = CUBINET_ANY_DEVICE) {
    return Bundle(cubinet_bundle_search, name.c_str(), nullptr, device);
  }
  static Bundle search(const std::string& name, const std::string& search_path,
                       int device = CUBINET_ANY_DEVICE) {
    return Bundle(cubinet_bundle_search, name.c_str(), search_path.c_str(), device);
  }

  const char* name() const noexcept { return cubinet_bundle_name(get()); }
  const char* path() const noexcept { return cubinet_bundle_path(get()); }

  // Not on a temporary bundle, which the kernel would outlive.
  Kernel kernel(const std::string& name) const& { return find(nullptr, name); }
  Kernel kernel(const std::string& module_name, const std::string& name) const& {
    return find(module_name.c_str(), name);
  }
  Kernel kernel(const std::string&) const&& = delete;
  Kernel kernel(const std::string&, const std::string&) const&& = delete;

  std::vector<Kernel> kernels() const {
    std::vector<Kernel> all;
    while (cubinet_kernel* next = cubinet_bundle_kernel(get(), all.size())) all.emplace_back(next);
    return all;
  }

  std::vector<const cubinet_gpu*> pools() const {
    std::vector<const cubinet_gpu*> all;
    while (const cubinet_gpu* next = cubinet_bundle_pool(get(), all.size())) all.push_back(next);
    return all;
  }

  // This machine's GPUs, best first.
  std::vector<const cubinet_ranked_gpu*> ranked_gpus() const {
    std::vector<const cubinet_ranked_gpu*> all;
    for (const cubinet_ranked_gpu* next = nullptr;; all.push_back(next)) {
      check(cubinet_bundle_ranked_gpu(get(), all.size(), &next));
      if (!next) return all;
    }
  }

  // The ordinal of the GPU that a launch on this stream would run on.
  int device_of(Stream stream) const {
    int device = 0;
    check(cubinet_bundle_stream_device(get(), stream, &device));
    return device;
  }

  // For the GPU that a launch on this stream would run on.
  TensorMap tensor_map(const TiledTensor& tensor, Stream stream = nullptr) const {
    TensorMap map;
    check(cubinet_bundle_tensor_map(get(), stream, tensor.get(), &map));
    return map;
  }

  cubinet_bundle* get() const noexcept { return bundle_.get(); }

 private:
  struct Close {
    void operator()(cubinet_bundle* bundle) const noexcept { cubinet_bundle_close(bundle); }
  };

  template <typename Open, typename... Arguments>
  Bundle(Open* open, Arguments... arguments) {
    cubinet_bundle* opened = nullptr;
    check(open(arguments..., &opened));
    bundle_.reset(opened);
  }

  Kernel find(const char* module_name, const std::string& name) const {
    cubinet_kernel* found = nullptr;
    check(cubinet_bundle_find_kernel(get(), module_name, name.c_str(), &found));
    return Kernel(found);
  }

  std::unique_ptr<cubinet_bundle, Close> bundle_;
};

// Throws the diagnosis if no code that cubinet built into this process can run.
inline cubinet_verdict check_process(int device = CUBINET_ANY_DEVICE) {
  cubinet_verdict verdict = CUBINET_VERDICT_UNKNOWN;
  check(cubinet_check_process(device, &verdict, nullptr));
  return verdict;
}

// For a file of cubinet_sources. False only if it cannot run; throws for a wrong name or device.
inline bool is_usable(const char* source, int device, const char* target = nullptr) {
  cubinet_verdict verdict = CUBINET_VERDICT_UNKNOWN;
  const cubinet_status status = cubinet_check_source(target, source, device, &verdict, nullptr);
  if (verdict == CUBINET_VERDICT_FAILS) return false;
  check(status);
  return true;
}

}  // namespace v1
}  // namespace cubinet
