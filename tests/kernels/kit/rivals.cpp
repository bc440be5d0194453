// The numbers here are those of cublasLt.h and cudnn_graph.h, which a toolkit need not have.
#include "kit/rivals.h"

#include <dlfcn.h>
#include <library_types.h>

#include <cstdlib>
#include <stdexcept>

#include "checks/array.h"

namespace cubinet::checks {
namespace {

using Handle = void*;

class Library {
 public:
  Library(const char* variable, std::vector<const char*> names) {
    if (const char* given = std::getenv(variable)) names = {given};
    for (const char* name : names)
      if (!library_) library_ = dlopen(name, RTLD_NOW);
    if (!library_)
      throw std::runtime_error(std::string(names[0]) + " was not found; set " + variable);
  }

  template <typename Function>
  Function* find(const char* name) const {
    void* address = dlsym(library_, name);
    if (!address) throw std::runtime_error(std::string("the library has no ") + name);
    return reinterpret_cast<Function*>(address);
  }

  template <typename... Arguments>
  void call(const char* name, Arguments... arguments) const {
    if (const int status = find<int(Arguments...)>(name)(arguments...); status != 0)
      throw std::runtime_error(std::string(name) + " gave status " + std::to_string(status));
  }

  // It lasts as long as the process.
  template <typename... Arguments>
  Handle create(const char* name, Arguments... arguments) const {
    Handle handle = nullptr;
    call(name, &handle, arguments...);
    return handle;
  }

 private:
  void* library_ = nullptr;
};

const Library& cublas_library() {
  static const Library library("CUBLAS_LIBRARY", {"libcublas.so.13", "libcublas.so.12"});
  return library;
}

const Library& cudnn_library() {
  static const Library library("CUDNN_LIBRARY", {"libcudnn.so.9"});
  return library;
}

cudaDataType data_type(Type type) {
  constexpr cudaDataType types[] = {CUDA_R_32F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF,
                                    CUDA_R_8F_E4M3};
  return types[static_cast<int>(type)];
}

namespace cudnn {

enum Kind {
  engine_config = 3,
  heuristics = 4,
  plan = 5,
  graph = 15,
  pack = 16,
  tensor = 17,
  sdpa = 41
};
enum ValueType {
  handle = 0,
  data_type = 1,
  boolean = 2,
  int64 = 3,
  pointer = 6,
  mode = 8,
  descriptor = 15
};
enum Name {
  heuristics_mode = 200,
  heuristics_graph = 201,
  heuristics_results = 202,
  plan_handle = 400,
  plan_config = 401,
  plan_workspace = 402,
  graph_handle = 800,
  graph_operations = 801,
  tensor_alignment = 900,
  tensor_type = 901,
  tensor_sizes = 902,
  tensor_strides = 903,
  tensor_id = 906,
  tensor_by_value = 908,
  pack_ids = 1000,
  pack_pointers = 1001,
  pack_workspace = 1003,
  sdpa_q = 2800,
  sdpa_k = 2801,
  sdpa_v = 2802,
  sdpa_o = 2803,
  sdpa_scale = 2805,
};
constexpr int f32 = 0;
constexpr int f16 = 2;
constexpr int bf16 = 9;
constexpr int mode_a = 3;

struct Attribute {
  template <typename Value>
  Attribute(Name of, ValueType as, const Value* first, int64_t how_many = 1)
      : name(of), type(as), values(static_cast<const void*>(first)), count(how_many) {}

  Name name;
  ValueType type;
  const void* values;
  int64_t count;
};

Handle create(const Library& library, Kind kind) {
  Handle made = nullptr;
  library.call("cudnnBackendCreateDescriptor", kind, &made);
  return made;
}

Handle make(const Library& library, Kind kind, const std::vector<Attribute>& attributes) {
  Handle made = create(library, kind);
  for (const Attribute& each : attributes)
    library.call("cudnnBackendSetAttribute", made, each.name, each.type, each.count, each.values);
  library.call("cudnnBackendFinalize", made);
  return made;
}

Handle make_tensor(const Library& library, int64_t id, int type, const std::vector<int64_t>& sizes,
                   const std::vector<int64_t>& strides) {
  const bool is_scalar = type == f32;
  const int64_t alignment = is_scalar ? 4 : 16;
  return make(library, tensor,
              {{tensor_id, int64, &id},
               {tensor_type, data_type, &type},
               {tensor_alignment, int64, &alignment},
               {tensor_sizes, int64, sizes.data(), 4},
               {tensor_strides, int64, strides.data(), 4},
               {tensor_by_value, boolean, &is_scalar}});
}

// The tensors are numbered from one: Q, K, V, O and the scale.
Handle make_operation(const Library& library, const reference::Attention& a) {
  const auto describe = [&](int id, const auto& heads, int rows) {
    return make_tensor(library, id, a.type == Type::bf16 ? bf16 : f16,
                       {a.batch, a.heads, rows, a.head_size},
                       {heads.batch_stride, heads.head_stride, heads.row_stride, 1});
  };
  Handle q = describe(1, a.q, a.queries);
  Handle k = describe(2, a.k, a.keys);
  Handle v = describe(3, a.v, a.keys);
  Handle o = describe(4, a.o, a.queries);
  Handle scale = make_tensor(library, 5, f32, {1, 1, 1, 1}, {1, 1, 1, 1});
  return make(library, sdpa,
              {{sdpa_q, descriptor, &q},
               {sdpa_k, descriptor, &k},
               {sdpa_v, descriptor, &v},
               {sdpa_o, descriptor, &o},
               {sdpa_scale, descriptor, &scale}});
}

// The first that works, in the order of cuDNN's own heuristics.
Handle make_plan(const Library& library, Handle context, Handle operation) {
  Handle whole =
      make(library, graph,
           {{graph_handle, handle, &context}, {graph_operations, descriptor, &operation}});
  Handle advice = make(library, heuristics,
                       {{heuristics_graph, descriptor, &whole}, {heuristics_mode, mode, &mode_a}});
  std::vector<Handle> configs(16);
  for (Handle& config : configs) config = create(library, engine_config);
  int64_t count = 0;
  library.call("cudnnBackendGetAttribute", advice, heuristics_results, descriptor,
               std::ssize(configs), &count, configs.data());
  std::string failure = "none was offered";
  for (int64_t i = 0; i < std::min<int64_t>(count, std::ssize(configs)); ++i) {
    try {
      return make(library, plan,
                  {{plan_handle, handle, &context}, {plan_config, descriptor, &configs[i]}});
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
  }
  throw std::runtime_error("cuDNN has no engine for this GPU: " + failure);
}

}  // namespace cudnn
}  // namespace

size_t cublas_version() { return cublas_library().find<size_t()>("cublasLtGetVersion")(); }
size_t cudnn_version() { return cudnn_library().find<size_t()>("cudnnGetVersion")(); }

// Through cuBLASLt, which alone takes FP8.
Work with_cublas(const reference::Gemm& gemm) {
  static const Library& library = cublas_library();
  constexpr int transpose_first = 3;
  constexpr size_t workspace_bytes = 32 << 20;  // what NVIDIA advises for Hopper
  const auto layout = [](const auto& matrix, Type type, uint64_t rows, uint64_t columns) {
    return library.create("cublasLtMatrixLayoutCreate", data_type(type), columns, rows,
                          matrix.row_stride);
  };
  // cuBLAS is column-major, so it is asked for the transpose of D.
  const int transposed = static_cast<int>(gemm.transpose_b);
  Handle first = gemm.transpose_b ? layout(gemm.b, gemm.input, gemm.n, gemm.k)
                                  : layout(gemm.b, gemm.input, gemm.k, gemm.n);
  Handle second = layout(gemm.a, gemm.input, gemm.m, gemm.k);
  Handle result = layout(gemm.d, gemm.output, gemm.m, gemm.n);
  Handle product =
      library.create("cublasLtMatmulDescCreate", gemm.input == Type::tf32 ? 77 : 68, CUDA_R_32F);
  library.call("cublasLtMatmulDescSetAttribute", product, transpose_first, &transposed,
               sizeof transposed);
  Handle context = library.create("cublasLtCreate");
  const std::shared_ptr<void> workspace = allocate(workspace_bytes);
  return [=] {
    const void* any_algorithm = nullptr;
    library.call("cublasLtMatmul", context, product, &gemm.alpha, gemm.b.data, first, gemm.a.data,
                 second, &gemm.beta, gemm.d.data, result, gemm.d.data, result, any_algorithm,
                 workspace.get(), workspace_bytes, cudaStream_t{});
  };
}

Work with_cudnn(const reference::Attention& attention) {
  using namespace cudnn;
  static const Library& library = cudnn_library();
  Handle operation = make_operation(library, attention);
  Handle context = library.create("cudnnCreate");
  Handle chosen = make_plan(library, context, operation);

  int64_t bytes = 0;
  int64_t count = 0;
  library.call("cudnnBackendGetAttribute", chosen, plan_workspace, int64, int64_t{1}, &count,
               &bytes);
  const std::shared_ptr<void> workspace = allocate(bytes);
  const auto scale = std::make_shared<float>(attention.scale);
  const int64_t ids[] = {1, 2, 3, 4, 5};
  const void* pointers[] = {attention.q.data, attention.k.data, attention.v.data, attention.o.data,
                            scale.get()};
  void* scratch = workspace.get();
  Handle bound = make(library, pack,
                      {{pack_ids, int64, ids, 5},
                       {pack_pointers, pointer, pointers, 5},
                       {pack_workspace, pointer, &scratch}});
  return [context, chosen, bound, workspace, scale] {
    library.call("cudnnBackendExecute", context, chosen, bound);
  };
}

}  // namespace cubinet::checks
