/* The cubinet runtime: opens a bundle, picks the best image for each GPU, and launches.
 * docs/runtime.md is the manual. This header is C99 and needs no CUDA header.
 *
 * The ABI only grows. Functions, statuses and trailing struct members are added; nothing is
 * removed, renumbered or given a new meaning. A struct that can grow starts with `struct_size`:
 * set it in one that you fill, and leave the members that you do not use zero.
 *
 * Every function is safe from any thread, and none exits, aborts or throws. Whatever a bundle
 * hands out lives until that bundle is closed, unless its comment says otherwise. */
#ifndef CUBINET_CUBINET_H
#define CUBINET_CUBINET_H

#include <stddef.h>
#include <stdint.h>

#ifndef CUBINET_API
#define CUBINET_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The driver's handles. A CUstream or a cudaStream_t passes as it is. */
struct CUstream_st;
struct CUlib_st;
struct CUkern_st;
struct CUfunc_st;

typedef struct cubinet_bundle cubinet_bundle;
typedef struct cubinet_kernel cubinet_kernel;

/* ---- Errors and messages ---- */

typedef enum cubinet_status {
  CUBINET_OK = 0,
  /* The call. */
  CUBINET_ERROR_INVALID_ARGUMENT = 1,
  CUBINET_ERROR_OUT_OF_MEMORY = 2, /* on the host or the GPU */
  CUBINET_ERROR_INTERNAL = 3,
  CUBINET_ERROR_NOT_FOUND = 4,      /* no such module, kernel or variable */
  CUBINET_ERROR_AMBIGUOUS = 5,      /* the name fits several */
  CUBINET_ERROR_BAD_PARAMETERS = 6, /* their number or sizes are not the kernel's */
  CUBINET_ERROR_BAD_LAUNCH = 7,     /* the grid, block, cluster or shared memory cannot be right */
  /* The bundle. */
  CUBINET_ERROR_FILE = 20,
  CUBINET_ERROR_BAD_BUNDLE = 21, /* not a bundle, cut short or altered */
  CUBINET_ERROR_NEWER_BUNDLE = 22,
  CUBINET_ERROR_NO_DECODER = 23, /* it is compact, and cubinet::decoder is not linked */
  /* The machine. */
  CUBINET_ERROR_NO_DRIVER = 40,
  CUBINET_ERROR_STUB_DRIVER = 41,
  CUBINET_ERROR_NO_DEVICE = 42,
  CUBINET_ERROR_DRIVER_MISMATCH = 43,
  CUBINET_ERROR_DRIVER_TOO_OLD = 44, /* older than CUDA 12.0 */
  CUBINET_ERROR_DRIVER = 45,         /* any other: see cubinet_last_driver_error */
  CUBINET_ERROR_NOT_SUPPORTED = 46,  /* the GPU or the driver has no tensor maps */
  /* The bundle on this GPU. */
  CUBINET_ERROR_NO_IMAGE = 60,
  CUBINET_ERROR_DECLARED_GAP = 61,   /* the bundle leaves this GPU out on purpose */
  CUBINET_ERROR_JIT_DISABLED = 62,   /* PTX would serve, but the JIT is off or not installed */
  CUBINET_ERROR_PTX_TOO_NEW = 63,    /* PTX would serve with a newer driver */
  CUBINET_ERROR_IMAGE_TOO_NEW = 64,  /* its toolkit or compression needs a newer driver */
  CUBINET_ERROR_IMAGE_REJECTED = 65, /* the driver refused every image that should fit */
  CUBINET_STATUS_MAX_ENUM = 0x7fffffff
} cubinet_status;

/* "CUBINET_ERROR_NO_DRIVER". Never null. */
CUBINET_API const char* cubinet_status_name(cubinet_status status);

/* The cause and fix of this thread's last failure, valid until its next one. Never null. */
CUBINET_API const char* cubinet_last_error(void);

/* The CUresult behind this thread's last failure, or zero if there was none. */
CUBINET_API int cubinet_last_driver_error(void);

/* The release of the library: "0.1.0". */
CUBINET_API const char* cubinet_version(void);

typedef enum cubinet_log_level {
  CUBINET_LOG_WARNING = 1, /* the driver rejected an image, or only some code can run */
  CUBINET_LOG_INFO = 2,    /* an image was chosen */
  CUBINET_LOG_MAX_ENUM = 0x7fffffff
} cubinet_log_level;

typedef void (*cubinet_log_callback)(cubinet_log_level level, const char* message, void* user);

/* Sends messages of every level to `callback`, one at a time; it must not call this library.
 * Null restores the default: standard error, filtered by CUBINET_LOG (off, warning, info). */
CUBINET_API void cubinet_set_log(cubinet_log_callback callback, void* user);

/* ---- Bundles. Nothing in this section touches the driver. ---- */

/* What cubinet_add_bundle defines as `<name>_cubinet`. */
typedef struct cubinet_embedded {
  const void* head;
  size_t head_size;
  const void* payload;
  size_t payload_size;
} cubinet_embedded;

/* Reads the manifest now, and each image when it is chosen. */
CUBINET_API cubinet_status cubinet_bundle_open_file(const char* path, cubinet_bundle** out_bundle);
/* The bytes are not copied and must outlive the bundle. They need no alignment. */
CUBINET_API cubinet_status cubinet_bundle_open_memory(const void* bytes, size_t size,
                                                      cubinet_bundle** out_bundle);
CUBINET_API cubinet_status cubinet_bundle_open_embedded(const cubinet_embedded* embedded,
                                                        cubinet_bundle** out_bundle);

/* Expands one zstd frame, whose prefix is `base`, into exactly `size` bytes. Returns zero, a
 * positive number if the frame gives anything else, or a negative one if memory ran out. */
typedef int (*cubinet_decoder_function)(void* out, size_t size, const void* frame,
                                        size_t frame_size, const void* base, size_t base_size);

/* Lets compact bundles be opened from now on; null undoes that. Linking cubinet::decoder calls it
 * at start-up, so only a program that brings its own zstd needs to. */
CUBINET_API void cubinet_set_decoder(cubinet_decoder_function decoder);

/* Unloads the bundle's code. No thread, unfinished launch or graph may still need it. */
CUBINET_API void cubinet_bundle_close(cubinet_bundle* bundle);

CUBINET_API const char* cubinet_bundle_name(const cubinet_bundle* bundle);

/* `name` is a symbol, or a C++ name without parameters: "ops::scale<float>". `module_name` may be
 * null if only one module has it. Look a kernel up once and keep it. */
CUBINET_API cubinet_status cubinet_bundle_find_kernel(const cubinet_bundle* bundle,
                                                      const char* module_name, const char* name,
                                                      cubinet_kernel** out_kernel);

/* Null past the last. */
CUBINET_API cubinet_kernel* cubinet_bundle_kernel(const cubinet_bundle* bundle, size_t index);

CUBINET_API const char* cubinet_kernel_name(const cubinet_kernel* kernel);
CUBINET_API const char* cubinet_kernel_symbol(const cubinet_kernel* kernel);
CUBINET_API const char* cubinet_kernel_module(const cubinet_kernel* kernel);

/* A parameter's C++ type without typedefs, such as "const float*" or "unsigned long", and its size.
 * It is "" if no image records the type, or if images disagree. Null past the last parameter.
 * `out_size` may be null. */
CUBINET_API const char* cubinet_kernel_parameter(const cubinet_kernel* kernel, size_t index,
                                                 size_t* out_size);

/* ---- Loading and launching ----
 *
 * The stream decides the GPU. Null, the legacy stream and the per-thread stream mean the current
 * context; a thread that has none is given device 0's primary context. */

/* All zero means "not given". Otherwise no member may be zero. */
typedef struct cubinet_dim3 {
  uint32_t x, y, z;
} cubinet_dim3;

/* A kernel as one image has it. For PTX, the resources are those of the PTX's own target. */
typedef struct cubinet_choice {
  size_t struct_size;
  const char* target;      /* "sm_90a", "compute_80" */
  const char* source;      /* of the variant */
  const char* requirement; /* of the variant: "sm_90a", or "" */
  int is_ptx;
  /* Launch needs, from the variant or the kernel's attributes; zero where there is none. */
  cubinet_dim3 block;
  cubinet_dim3 cluster;
  cubinet_dim3 tile; /* the work that one block does */
  uint32_t dynamic_shared_memory;
  /* Resources. */
  uint32_t static_shared_memory;
  uint32_t registers;
  uint32_t stack;
  uint32_t max_threads; /* from __launch_bounds__, or zero */
  /* Parameters. */
  size_t parameter_count;
  const size_t* parameter_sizes;
  /* Nonzero for a kernel with __block_size__, compiled by CUDA 13.0 or later. */
  int grid_counts_clusters;
} cubinet_choice;

typedef struct cubinet_launch {
  size_t struct_size;
  struct CUstream_st* stream;
  /* As in <<<>>>: in blocks, or in clusters if the choice has `grid_counts_clusters`. */
  cubinet_dim3 grid;
  /* In place of `grid`: the extent to cover with the variant's tiles, in whole clusters. */
  cubinet_dim3 work;
  /* These three are taken from the variant's launch needs when left zero. */
  cubinet_dim3 block;
  cubinet_dim3 cluster;
  size_t shared_memory; /* dynamic bytes; the opt-in beyond 48 KiB is automatic */
  /* Up to 15 further CUlaunchAttribute or cudaLaunchAttribute values, passed on as they are. */
  const void* attributes;
  size_t attribute_count;
} cubinet_launch;

/* Loads the kernel if need be, checks the launch, and queues it. `arguments[i]` points to
 * `sizes[i]` bytes. A warm launch takes no lock and allocates nothing. */
CUBINET_API cubinet_status cubinet_kernel_launch(cubinet_kernel* kernel,
                                                 const cubinet_launch* launch,
                                                 const void* const* arguments, const size_t* sizes,
                                                 size_t count);

/* Chooses and loads now, as the first launch would. `out_choice` may be null. */
CUBINET_API cubinet_status cubinet_kernel_load(cubinet_kernel* kernel, struct CUstream_st* stream,
                                               const cubinet_choice** out_choice);

/* The ordinal of the GPU that a launch on this stream would run on. It loads nothing. */
CUBINET_API cubinet_status cubinet_bundle_stream_device(cubinet_bundle* bundle,
                                                        struct CUstream_st* stream,
                                                        int* out_device);

/* A __device__, __constant__ or __managed__ variable of the image that this kernel runs from, by
 * symbol or C++ name. The address lasts as long as the context. Either output may be null. */
CUBINET_API cubinet_status cubinet_kernel_variable(cubinet_kernel* kernel,
                                                   struct CUstream_st* stream, const char* name,
                                                   void** out_address, size_t* out_size);

/* The CUlibrary, CUkernel and CUfunction, which the bundle owns. The last belongs to the stream's
 * context. Any output may be null. If the driver loads eagerly and the GPUs differ in compute
 * capability, there is only the CUfunction, and the other two come back null. */
CUBINET_API cubinet_status cubinet_kernel_handles(cubinet_kernel* kernel,
                                                  struct CUstream_st* stream,
                                                  struct CUlib_st** out_library,
                                                  struct CUkern_st** out_kernel,
                                                  struct CUfunc_st** out_function);

/* ---- Tensor maps ----
 *
 * A tensor map tells the Tensor Memory Accelerator of sm_90 and later how to copy boxes of a tensor
 * to and from shared memory. These enums have the driver's values. One that a later driver adds may
 * be cast to them, and is passed on as it is. */

/* A CUtensorMap, aligned as in CUDA 13. It holds the tensor's address, but does not own the memory,
 * and needs no bundle once it is made. */
typedef struct __attribute__((aligned(128))) cubinet_tensor_map {
  uint64_t opaque[16];
} cubinet_tensor_map;

typedef enum cubinet_element {
  CUBINET_ELEMENT_U8 = 0, /* also for 8-bit floats */
  CUBINET_ELEMENT_U16 = 1,
  CUBINET_ELEMENT_U32 = 2,
  CUBINET_ELEMENT_I32 = 3,
  CUBINET_ELEMENT_U64 = 4,
  CUBINET_ELEMENT_I64 = 5,
  CUBINET_ELEMENT_F16 = 6,
  CUBINET_ELEMENT_F32 = 7,
  CUBINET_ELEMENT_F64 = 8,
  CUBINET_ELEMENT_BF16 = 9,
  CUBINET_ELEMENT_F32_FTZ = 10,
  CUBINET_ELEMENT_TF32 = 11,
  CUBINET_ELEMENT_TF32_FTZ = 12,
  /* Packed, from sm_100: 16 values of 4 or 6 bits take 8 or 16 bytes of shared memory. */
  CUBINET_ELEMENT_16U4_ALIGN8B = 13,
  CUBINET_ELEMENT_16U4_ALIGN16B = 14,
  CUBINET_ELEMENT_16U6_ALIGN16B = 15,
  CUBINET_ELEMENT_MAX_ENUM = 0x7fffffff
} cubinet_element;

typedef enum cubinet_interleave {
  CUBINET_INTERLEAVE_NONE = 0,
  CUBINET_INTERLEAVE_16B = 1,
  CUBINET_INTERLEAVE_32B = 2,
  CUBINET_INTERLEAVE_MAX_ENUM = 0x7fffffff
} cubinet_interleave;

typedef enum cubinet_swizzle {
  CUBINET_SWIZZLE_NONE = 0,
  CUBINET_SWIZZLE_32B = 1,
  CUBINET_SWIZZLE_64B = 2,
  CUBINET_SWIZZLE_128B = 3,
  /* From sm_100. */
  CUBINET_SWIZZLE_128B_ATOM_32B = 4,
  CUBINET_SWIZZLE_128B_ATOM_32B_FLIP_8B = 5,
  CUBINET_SWIZZLE_128B_ATOM_64B = 6,
  CUBINET_SWIZZLE_MAX_ENUM = 0x7fffffff
} cubinet_swizzle;

typedef enum cubinet_l2_promotion {
  CUBINET_L2_PROMOTION_NONE = 0,
  CUBINET_L2_PROMOTION_64B = 1,
  CUBINET_L2_PROMOTION_128B = 2,
  CUBINET_L2_PROMOTION_256B = 3,
  CUBINET_L2_PROMOTION_MAX_ENUM = 0x7fffffff
} cubinet_l2_promotion;

/* What a load gives for the part of a box that is outside the tensor. */
typedef enum cubinet_fill {
  CUBINET_FILL_ZERO = 0,
  CUBINET_FILL_NAN = 1,
  CUBINET_FILL_MAX_ENUM = 0x7fffffff
} cubinet_fill;

#define CUBINET_MAX_TENSOR_RANK 5

/* What cuTensorMapEncodeTiled takes. Dimensions are innermost first. */
typedef struct cubinet_tiled_tensor {
  size_t struct_size;
  const void* address;
  cubinet_element element;
  uint32_t rank;
  int64_t extents[CUBINET_MAX_TENSOR_RANK]; /* in elements */
  /* In bytes, from the second dimension on, in any order of size. Zero repeats the same data. */
  int64_t strides[CUBINET_MAX_TENSOR_RANK - 1];
  int64_t box[CUBINET_MAX_TENSOR_RANK]; /* the elements that one copy spans */
  /* The rest may be left zero. */
  int64_t element_strides[CUBINET_MAX_TENSOR_RANK]; /* 2 copies every other element; 0 means 1 */
  cubinet_interleave interleave;
  cubinet_swizzle swizzle;
  cubinet_l2_promotion l2_promotion;
  cubinet_fill fill;
} cubinet_tiled_tensor;

/* Has the driver make a map for the stream's GPU. Nothing is loaded or queued, and a warm call
 * takes no lock and allocates nothing. If the driver refuses, the error names the broken rule. */
CUBINET_API cubinet_status cubinet_bundle_tensor_map(cubinet_bundle* bundle,
                                                     struct CUstream_st* stream,
                                                     const cubinet_tiled_tensor* tensor,
                                                     cubinet_tensor_map* out_map);

/* ---- Asking without loading ---- */

/* A GPU with its driver. With neither `driver` nor `cuda`, the driver is any that is new enough. */
typedef struct cubinet_gpu {
  size_t struct_size;
  const char* name;       /* for messages; may be null */
  int sm;                 /* compute capability times ten: 86 */
  const char* driver;     /* "550" or "550.54.14"; may be null */
  int cuda;               /* as cuDriverGetVersion gives it: 12040; outranks `driver` */
  int jit_disabled;       /* nonzero if the driver may not compile PTX */
  uint64_t shared_memory; /* the most that a block can opt in to; zero takes the generation's */
  int multiprocessors;    /* of a ranked GPU; zero for a pool, and ignored in a prediction */
} cubinet_gpu;

/* Best first, with the meanings that `cubinet check` gives them. */
typedef enum cubinet_verdict {
  CUBINET_VERDICT_NATIVE = 10,
  CUBINET_VERDICT_JIT = 20,
  CUBINET_VERDICT_UNKNOWN = 30,
  CUBINET_VERDICT_PARTIAL = 40,
  CUBINET_VERDICT_FAILS = 60,
  CUBINET_VERDICT_MAX_ENUM = 0x7fffffff
} cubinet_verdict;

/* The pools that the bundle was planned for, each under the pool's name. Null past the last. */
CUBINET_API const cubinet_gpu* cubinet_bundle_pool(const cubinet_bundle* bundle, size_t index);

/* What the loader would try first on this GPU, or the failure that it would give. Needs no driver.
 * `*out_why` gives each image with its reason, and lasts until this thread's next prediction
 * or check. Any output may be null. */
CUBINET_API cubinet_status cubinet_kernel_predict(const cubinet_kernel* kernel,
                                                  const cubinet_gpu* gpu,
                                                  const cubinet_choice** out_choice,
                                                  cubinet_verdict* out_verdict,
                                                  const char** out_why);

typedef struct cubinet_ranked_gpu {
  size_t struct_size;
  int device;              /* the ordinal, for cudaSetDevice */
  cubinet_verdict verdict; /* over all of the bundle's kernels */
  const cubinet_gpu* gpu;
} cubinet_ranked_gpu;

/* This machine's GPUs, from rank 0, the best for the bundle. Past the last, it succeeds and gives
 * null. It starts the driver, but makes no context and loads nothing. */
CUBINET_API cubinet_status cubinet_bundle_ranked_gpu(cubinet_bundle* bundle, size_t rank,
                                                     const cubinet_ranked_gpu** out_gpu);

/* ---- The start-up check ----
 *
 * These read the manifests of the program and its loaded libraries: those of cubinet_target, and
 * embedded bundles. They start the driver, but make no context and load nothing. `device` is an
 * ordinal, or CUBINET_ANY_DEVICE for the best of the visible GPUs. `*out_why` is the diagnosis, and
 * lasts until this thread's next check or prediction. Either output may be null. */

#define CUBINET_ANY_DEVICE (-1)

/* Fails only if there is no usable driver, or none of that code can run. Where only some can, or
 * the manifests do not decide, it succeeds with CUBINET_VERDICT_PARTIAL or _UNKNOWN. */
CUBINET_API cubinet_status cubinet_check_process(int device, cubinet_verdict* out_verdict,
                                                 const char** out_why);

/* Succeeds if the kernels of a file of cubinet_sources can or may run; a GPU that does not meet
 * its requirement gives CUBINET_ERROR_DECLARED_GAP. `source` is the name given there, or its last
 * parts. `target` may be null if only one has such a file. Ask once, and keep the answer. */
CUBINET_API cubinet_status cubinet_check_source(const char* target, const char* source, int device,
                                                cubinet_verdict* out_verdict, const char** out_why);

/* ---- The search path ---- */

/* Opens the file of bundle `name` that serves `device` best, among NAME.cubinet and NAME.*.cubinet
 * in the folders of `search_path`, which `:` separates. Null takes CUBINET_PATH, except in a
 * privileged program. `device` is an ordinal, or CUBINET_ANY_DEVICE for the file that does best
 * over all the visible GPUs. If none serves, the error names each file and why. It starts the
 * driver, but makes no context and loads nothing. */
CUBINET_API cubinet_status cubinet_bundle_search(const char* name, const char* search_path,
                                                 int device, cubinet_bundle** out_bundle);

/* The file that the bundle was opened from, or "". */
CUBINET_API const char* cubinet_bundle_path(const cubinet_bundle* bundle);

#ifdef __cplusplus
}
#endif

#endif
