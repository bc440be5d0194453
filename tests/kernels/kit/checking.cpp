#include "kit/checking.h"

#include <cstdlib>
#include <set>

#include "checks/array.h"

namespace cubinet::checks {
namespace {

template <typename Case>
std::string check_each(const reference::Kernels& kernels, const cubinet_gpu& gpu,
                       std::vector<Case> cases) {
  // For the tests of the kit, where the GPU is emulated and slow.
  if (std::getenv("KIT_FIRST_CASE_ONLY")) cases.resize(1);
  if (&kernels.load(cases[0].problem) != kernels.predict(cases[0].problem, gpu).choice)
    throw std::runtime_error("the loader took another image");
  for (const Case& each : cases) {
    std::string failure;
    try {
      failure = check(kernels, each);
    } catch (const std::exception& error) {
      failure = error.what();
    }
    if (!failure.empty()) throw std::runtime_error(each.name + ": " + failure);
  }
  return std::to_string(cases.size()) + " cases";
}

// A list of cases that one variant serves.
struct Family {
  std::string name;
  std::string label;
  std::function<Prediction(const reference::Kernels&)> predict;
  std::function<std::string(const reference::Kernels&)> check;
  bool may_be_absent = false;
};

template <typename Case>
Family family(const cubinet_gpu& gpu, std::string name, std::string label,
              const std::vector<Case>& cases) {
  return {std::move(name), std::move(label),
          [&gpu, cases](const auto& kernels) { return kernels.predict(cases[0].problem, gpu); },
          [&gpu, cases](const auto& kernels) { return check_each(kernels, gpu, cases); }};
}

std::vector<Family> families(const cubinet_gpu& gpu) {
  std::vector<Family> all;
  for (const Type type : {Type::bf16, Type::f16, Type::tf32, Type::f32, Type::e4m3}) {
    const std::string of = name_of(type);
    all.push_back(family(gpu, "gemm-" + of, "GEMM " + of, gemm_cases(type)));
    all.back().may_be_absent = type == Type::e4m3;  // not every GPU has FP8
    if (type != Type::bf16 && type != Type::f16) continue;
    for (const int size : {128, 64})
      all.push_back(family(gpu, "attention" + std::to_string(size) + '-' + of,
                           "attention " + std::to_string(size) + ' ' + of,
                           attention_cases(type, size)));
  }
  return all;
}

}  // namespace

std::string check_cases(const reference::Kernels& kernels, const cubinet_gpu& gpu,
                        std::vector<GemmCase> cases) {
  return check_each(kernels, gpu, std::move(cases));
}

std::string check_cases(const reference::Kernels& kernels, const cubinet_gpu& gpu,
                        std::vector<AttentionCase> cases) {
  return check_each(kernels, gpu, std::move(cases));
}

void check_built_in(Card& card, const reference::Kernels& built_in) {
  for (const Family& each : families(card.gpu())) {
    const cubinet_choice* choice = each.predict(built_in).choice;
    card.step(each.name, choice ? each.label + ", " + long_name(*choice) : each.label, [&] {
      if (!choice && each.may_be_absent) throw kit::Skipped("this GPU does not have the type");
      return each.check(built_in);
    });
  }
}

void check_older(Card& card, const reference::Kernels& built_in,
                 const std::vector<reference::Kernels>& others) {
  for (const Family& each : families(card.gpu())) {
    std::set<std::string> seen;
    if (const auto* choice = each.predict(built_in).choice) seen.insert(long_name(*choice));
    for (const reference::Kernels& kernels : others) {
      const cubinet_choice* choice = each.predict(kernels).choice;
      if (choice != nullptr && seen.insert(long_name(*choice)).second)
        card.step(each.name + '/' + short_name(*choice), each.label + ", " + long_name(*choice),
                  [&] { return each.check(kernels); });
    }
  }
}

}  // namespace cubinet::checks
