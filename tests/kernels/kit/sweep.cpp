#include "kit/sweep.h"

#include <algorithm>
#include <filesystem>

#include "kit/checking.h"
#include "kit/timings.h"

namespace cubinet::checks {
namespace {

constexpr int hopper = 90;

struct Kind {
  std::string name;
  int head_size;  // zero for the GEMM

  // Empty if the file is of another kind.
  std::string setting_of(const std::filesystem::path& file) const {
    const std::string prefix = "sweep-" + name + '-';
    const std::string stem = file.stem();
    return stem.starts_with(prefix) ? stem.substr(prefix.size()) : "";
  }

  std::string check(const reference::Kernels& kernels, const cubinet_gpu& gpu) const {
    return head_size == 0 ? check_cases(kernels, gpu, gemm_cases(Type::bf16))
                          : check_cases(kernels, gpu, attention_cases(Type::bf16, head_size));
  }

  std::vector<Problem> problems(int size) const {
    if (head_size != 0) return {attention_problem(Type::bf16, head_size, size)};
    return {gemm_problem(Type::bf16, false, size), gemm_problem(Type::bf16, true, size)};
  }
};

std::string try_setting(const Card& card, const Kind& kind, const std::string& setting,
                        const reference::Kernels& kernels, int size) {
  std::string summary = kind.check(kernels, card.gpu());
  kit::Findings found;
  for (const Problem& problem : kind.problems(size)) {
    const Rate rate = time_alone(kernels, problem);
    kit::Findings& timing = found[problem.name + card.suffix()][setting] = rate.findings();
    timing["variant"] = problem.predict(kernels, card.gpu())->source;
    summary += "; " + problem.name + ": " + rate.text();
  }
  kit::report(card.selection(), {{"sweep", found}});
  return summary;
}

}  // namespace

void sweep(Card& card, const reference::Kernels& built_in, const std::vector<std::string>& files,
           int size) {
  const Kind kinds[] = {{"gemm", 0}, {"attention128", 128}, {"attention64", 64}};
  for (const std::string& file : files)
    if (std::ranges::all_of(kinds, [&](const Kind& kind) { return kind.setting_of(file).empty(); }))
      throw std::invalid_argument(file + " is not named sweep-KIND-SETTING.cubinet");
  if (card.gpu().sm != hopper) {
    card.step("all", "sweep", []() -> std::string {
      throw kit::Skipped("the settings are for compute capability 9.0");
    });
    return;
  }

  for (const Kind& kind : kinds) {
    const auto step = [&](const std::string& setting, const auto& open) {
      card.step(kind.name + '/' + setting, kind.name + ", " + setting,
                [&] { return try_setting(card, kind, setting, open(), size); });
    };
    step("built-in", [&] { return built_in; });
    // Opened within the step, so that a damaged file costs only its own.
    for (const std::string& file : files)
      if (const std::string setting = kind.setting_of(file); !setting.empty())
        step(setting, [&] { return reference::Kernels(Bundle::from_file(file)); });
  }
}

}  // namespace cubinet::checks
