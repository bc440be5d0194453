#include "questions/questions.h"

#include "questions/calls.h"
#include "questions/images.h"
#include "questions/machine.h"
#include "questions/shapes.h"

namespace cubinet::kit {
namespace {

using namespace ask;

// Those that are still open come first, in case the run is cut off.
constexpr Question all[] = {
    {"tensor-map", "Does cuTensorMapEncodeTiled take an ordinary tensor?",
     [] { return encode({}); }},
    {"tensor-map-without-context", "Does cuTensorMapEncodeTiled work with no current context?",
     [] { return encode({.has_context = false}); }},
    {"tensor-map-zero-stride", "Does cuTensorMapEncodeTiled take a stride of zero?",
     [] { return encode({.strides = {128, 0}}); }},
    {"tensor-map-descending-strides",
     "Does cuTensorMapEncodeTiled take strides that do not ascend?",
     [] { return encode({.strides = {256, 128}}); }},
    {"tensor-map-large-box", "Does cuTensorMapEncodeTiled take a box larger than the tensor?",
     [] { return encode({.sizes = {24, 5, 2}}); }},

    {"stream-without-context", "Does a launch on a stream work with no current context?",
     stream_without_context},
    {"stream-of-other-gpu", "Does a launch on a stream work with another GPU's context current?",
     stream_of_other_gpu},
    {"unlike-gpus-lazy", "Where does a library fail that only one of two GPUs can run?",
     unlike_gpus_lazy},
    {"unlike-gpus-eager", "Under eager loading, where does a library fail that one of two can run?",
     unlike_gpus_eager},
    {"unlike-gpus-later-context",
     "Under eager loading, can a GPU get a context after a library that it cannot run was loaded?",
     unlike_gpus_later_context},
    {"grid-limit-of-clusters", "Can a grid of 32,768 clusters be 65,536 blocks high?",
     grid_limit_of_clusters},
    {"block-size-grid-of-cuda-12",
     "With CUDA 12.9's __block_size__, does the grid count blocks (256 threads) or clusters?",
     block_size_grid_of_cuda_12},
    {"newer-major-cubin", "Does a CUDA 12 driver run a cubin from CUDA 13?", newer_major_cubin},
    {"desktop-cubin-on-orin", "Does an Orin run an sm_80 cubin?", desktop_cubin_on_orin},
    {"old-name-cubin-on-thor", "Does a Thor that is sm_110 run an sm_101 cubin?",
     old_name_cubin_on_thor},
    {"concatenated-cubins", "Does the driver read cubins that nvcc stored with --concat?",
     concatenated_cubins},
    {"jit-log-lifetime", "When does the driver write a library's JIT error log?", jit_log_lifetime},

    {"compute-capability", "Which compute capability does this product have?", compute_capability},
    {"multiprocessor-limits",
     "How much shared memory can a block opt in to, and how many threads does an SM hold?",
     multiprocessor_limits},
    {"most-shared-memory", "How much dynamic shared memory does cuFuncSetAttribute really allow?",
     most_shared_memory},
    {"nvidia-smi", "How does nvidia-smi spell its fields and units, and number this driver?",
     nvidia_smi},

    {"cuda-12-cubin", "Does a cubin from CUDA 12.9 run?", cuda_12_cubin},
    {"newer-minor-cubin", "Does an older CUDA 13 driver run a cubin from 13.5?", newer_minor_cubin},
    {"other-gpus-cubin", "Where does a cubin for another generation fail?", other_gpus_cubin},
    {"eager-refusal", "Under eager loading, where does a cubin for another generation fail?",
     eager_refusal},
    {"lookup-without-context", "With no context, does cuLibraryGetKernel notice an unusable cubin?",
     lookup_without_context},
    {"damaged-cubin", "Where does a cubin with a damaged header fail?", damaged_cubin},
    {"zstd-cubin", "Does the driver read a cubin that is compressed with zstd?", zstd_cubin},
    {"unknown-entry-kind", "Does a cubin run beside a fatbin entry of an unknown kind?",
     unknown_entry_kind},
    {"old-ptx", "Does PTX from CUDA 12.0 run?", old_ptx},
    {"newer-ptx", "Where does PTX fail that is newer than the driver?", newer_ptx},
    {"lowered-ptx", "Does newer PTX run once its .version is lowered to 8.0?", lowered_ptx},
    {"newer-gpus-ptx", "Where does PTX for a newer GPU fail?", newer_gpus_ptx},

    {"cubin-or-ptx", "Does the driver prefer a cubin to PTX?", cubin_or_ptx},
    {"specific-or-plain", "Does the driver prefer an `a` target to a plain one?",
     specific_or_plain},
    {"nearer-or-older", "Does the driver prefer the nearer of two PTX targets?", nearer_or_older},
    {"second-choice", "If the nearest PTX is too new, does the driver try older PTX?",
     second_choice},

    {"forced-jit-on-fatbin", "Does CUDA_FORCE_PTX_JIT=1 hide a fatbin's cubins?",
     forced_jit_on_fatbin},
    {"forced-jit-on-bare-cubin", "Does a bare cubin run under CUDA_FORCE_PTX_JIT=1?",
     forced_jit_on_bare_cubin},
    {"disabled-jit", "Where does PTX fail under CUDA_DISABLE_PTX_JIT=1?", disabled_jit},
    {"disabled-jit-by-old-name", "Where does PTX fail under CUDA_DISABLE_JIT=1?",
     disabled_jit_by_old_name},
    {"disabled-jit-by-other-value", "Does PTX run under CUDA_DISABLE_PTX_JIT=2 CUDA_DISABLE_JIT=1?",
     disabled_jit_by_other_value},

    {"module-image-lifetime", "Does a module run after its image's memory is overwritten?",
     module_image_lifetime},
    {"library-image-lifetime", "Does a library run after its image's memory is overwritten?",
     library_image_lifetime},
    {"null-stream-without-context", "How does a launch on the null stream fail with no context?",
     null_stream_without_context},
    {"load-during-capture", "Can a library be loaded during a stream capture in global mode?",
     load_during_capture},
    {"device-of-capturing-stream", "Can cuStreamGetDevice be called on a capturing stream?",
     device_of_capturing_stream},
    {"after-fork", "Can a child that was forked after cuInit use the driver?", after_fork},
    {"block-size-grid",
     "With CUDA 13's __block_size__, does the grid count clusters (1,024 threads) or blocks?",
     block_size_grid},
    {"partial-cluster", "How does a grid fail that is not a whole number of clusters?",
     partial_cluster},
};

}  // namespace

std::span<const Question> questions() { return all; }

}  // namespace cubinet::kit
