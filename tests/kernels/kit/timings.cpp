#include "kit/timings.h"

#include <cmath>
#include <set>

#include "driver_calls.h"
#include "kit/stopwatch.h"
#include "kit/yardsticks.h"

namespace cubinet::checks {
namespace {

using reference::Attention;
using reference::Gemm;

// Those with a goal come first.
std::vector<Problem> problems(int size) {
  std::vector<Problem> all;
  for (const Type type : {Type::bf16, Type::f16, Type::tf32, Type::f32}) {
    for (const bool transpose_b : {false, true})
      all.push_back(gemm_problem(type, transpose_b, size));
    if (type != Type::bf16) continue;
    for (const Type of : {Type::bf16, Type::f16})
      for (const int head_size : {128, 64}) all.push_back(attention_problem(of, head_size, size));
  }
  all.push_back(gemm_problem(Type::e4m3, true, size));
  return all;
}

// Two correct results differ by a few roundings, and a wrong one by about its own size.
bool agree(const std::vector<float>& ours, const std::vector<float>& theirs) {
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    difference += std::abs(ours[i] - theirs[i]);
    size += std::abs(theirs[i]);
  }
  return difference <= 0.02 * size;
}

struct Rival {
  const char* name;
  std::function<Work(const Shape&)> prepare;
  size_t (*version)() = nullptr;  // only a vendor's library has one
};

Rival vendor_for(const Problem& problem) {
  if (std::holds_alternative<Gemm>(problem.shape))
    return {"cuBLAS", [](const Shape& s) { return with_cublas(std::get<Gemm>(s)); },
            cublas_version};
  return {"cuDNN", [](const Shape& s) { return with_cudnn(std::get<Attention>(s)); },
          cudnn_version};
}

// Our kernel's run of a problem, kept for comparison with others'.
class Trial {
 public:
  Trial(const reference::Kernels& kernels, const Problem& problem) : workload_(problem) {
    const Output output = workload_.new_output();
    const Work work =
        std::visit([&](const auto& shape) -> Work { return [=] { kernels.launch(shape); }; },
                   workload_.writing_to(output));
    rate_ = {problem.size, problem.flops(), seconds_for(work, problem.size)};
    results_ = output.download();
    workload_.check_sample(results_);
  }

  const Rate& rate() const { return rate_; }

  // Prints how the rival did, and returns that for the record.
  kit::Findings compare_with(const Rival& rival, double goal) const {
    const Output output = workload_.new_output();
    kit::Findings found;
    Rate theirs = rate_;
    try {
      if (rival.version) found["version"] = rival.version();
      theirs.seconds = seconds_for(rival.prepare(workload_.writing_to(output)), rate_.size);
    } catch (const std::runtime_error& error) {
      // Only a vendor's library may be absent, and a fault on the GPU is never an absence.
      if (!rival.version) throw;
      cuda(cudaDeviceSynchronize());
      std::printf("    %s: not timed: %s\n", rival.name, error.what());
      found["why"] = error.what();
      return found;
    }
    if (!agree(results_, output.download()))
      throw std::runtime_error(std::string(rival.name) + " gives other results");

    const double share = theirs.seconds / rate_.seconds;
    found.update({{"ms", 1e3 * theirs.seconds}, {"tflops", theirs.tflops()}, {"share", share}});
    std::printf("    %s: %.3f TFLOP/s, same results; ours runs at %.1f%% of its speed", rival.name,
                theirs.tflops(), 100 * share);
    if (goal > 0 && !kit::is_simulated()) {
      found.update({{"goal", goal}, {"meets_goal", share >= goal}});
      std::printf(", which %s the goal of %.0f%%", share >= goal ? "meets" : "MISSES", 100 * goal);
    }
    std::printf("\n");
    return found;
  }

 private:
  Workload workload_;
  Rate rate_{};
  std::vector<float> results_;
};

std::string time_beside_rivals(const Card& card, const std::string& name,
                               const reference::Kernels& kernels, const Problem& problem,
                               const std::vector<Rival>& rivals) {
  const Trial trial(kernels, problem);
  const cubinet_choice* choice =
      std::visit([&](const auto& shape) { return &kernels.load(shape); }, problem.shape);
  kit::Findings timing = {{"variant", choice->source}, {"target", choice->target}};
  timing.update(trial.rate().findings());
  report_timing(card, name, timing);  // now, in case a rival hangs
  for (const Rival& rival : rivals) {
    const double goal = rival.version ? problem.goal : 0;
    report_timing(card, name, {{"rivals", {{rival.name, trial.compare_with(rival, goal)}}}});
  }
  return trial.rate().text();
}

}  // namespace

Rate time_alone(const reference::Kernels& kernels, const Problem& problem) {
  return Trial(kernels, problem).rate();
}

void time_built_in(Card& card, const reference::Kernels& built_in, int size) {
  for (const Problem& problem : problems(size)) {
    const cubinet_choice* choice = problem.predict(built_in, card.gpu());
    std::vector<Rival> rivals = {vendor_for(problem)};
    const auto* attention = std::get_if<Attention>(&problem.shape);
    if (attention != nullptr && attention->type == Type::f16)
      rivals.push_back(
          {"unfused", [&](const Shape& s) { return unfused(built_in, std::get<Attention>(s)); }});
    card.step(problem.name, choice ? problem.label + ", " + choice->source : problem.label, [&] {
      try {
        return time_beside_rivals(card, problem.name, built_in, problem, rivals);
      } catch (const reference::Unsupported&) {
        throw kit::Skipped("this GPU does not have the type");
      }
    });
  }
  time_yardsticks(card, size);
}

void time_older(Card& card, const reference::Kernels& built_in,
                const std::vector<reference::Kernels>& others, int size) {
  for (Problem& problem : problems(size)) {
    // One layout is enough to rank the variants.
    const auto* gemm = std::get_if<Gemm>(&problem.shape);
    if (gemm && gemm->transpose_b && gemm->input != Type::e4m3) continue;
    problem.goal = 0;
    std::set<std::string> seen;
    if (const auto* choice = problem.predict(built_in, card.gpu())) seen.insert(long_name(*choice));
    for (const reference::Kernels& kernels : others) {
      const cubinet_choice* choice = problem.predict(kernels, card.gpu());
      if (choice == nullptr || !seen.insert(long_name(*choice)).second) continue;
      const std::string name = problem.name + '/' + short_name(*choice);
      card.step(name, problem.label + ", " + long_name(*choice), [&] {
        return time_beside_rivals(card, name, kernels, problem, {vendor_for(problem)});
      });
    }
  }
}

}  // namespace cubinet::checks
