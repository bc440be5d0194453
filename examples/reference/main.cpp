// Shows the variant and image of the reference kernels that each pool gets. Needs no GPU.
#include <cstdio>
#include <cubinet/reference.hpp>

namespace {

using cubinet::reference::Type;

void show(const char* what, const cubinet::Prediction& prediction) {
  if (const cubinet_choice* choice = prediction.choice) {
    std::printf("  %-15s %-22s %-7s %3u threads, %3u KiB shared, %3u registers\n", what,
                choice->source, choice->target, choice->block.x,
                (choice->static_shared_memory + choice->dynamic_shared_memory) / 1024,
                choice->registers);
  } else {
    std::printf("  %-15s %s\n", what, prediction.why.substr(0, prediction.why.find('\n')).c_str());
  }
}

cubinet::reference::Gemm gemm_of(Type input) {
  cubinet::reference::Gemm gemm;
  gemm.input = input;
  gemm.transpose_b = true;
  return gemm;
}

cubinet::reference::Attention attention_of(Type type) {
  cubinet::reference::Attention attention;
  attention.type = type;
  attention.head_size = 128;
  return attention;
}

}  // namespace

int main() {
  try {
    const cubinet::reference::Kernels kernels;
    for (const cubinet_gpu* pool : kernels.bundle().pools()) {
      std::printf("%s (sm_%d)\n", pool->name, pool->sm);
      show("GEMM f32", kernels.predict(gemm_of(Type::f32), *pool));
      show("GEMM tf32", kernels.predict(gemm_of(Type::tf32), *pool));
      show("GEMM f16", kernels.predict(gemm_of(Type::f16), *pool));
      show("GEMM bf16", kernels.predict(gemm_of(Type::bf16), *pool));
      show("GEMM e4m3", kernels.predict(gemm_of(Type::e4m3), *pool));
      show("attention f16", kernels.predict(attention_of(Type::f16), *pool));
      show("attention bf16", kernels.predict(attention_of(Type::bf16), *pool));
    }
    std::puts("These are the loader's choices. Nothing ran on a GPU.");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
