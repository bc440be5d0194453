// Checks or times the reference kernels on the local GPUs. Exits with 0 if all is right, 1 if
// anything is wrong, and 2 if nothing ran.
#include <cstdlib>

#include "driver_calls.h"
#include "kit/checking.h"
#include "kit/sweep.h"
#include "kit/timings.h"

namespace cubinet::checks {
namespace {

constexpr const char* usage =
    R"(usage: kernels COMMAND [--list | --step NAME]
  check [BUNDLE...]          the built-in bundle, then what else each of these reaches
  check-older BUNDLE...      only the latter
  time [SIZE]                SIZE is a multiple of 64 up to 16384; by default 4096
  time-older SIZE BUNDLE...  what else each of these reaches
  sweep SIZE BUNDLE...       the settings in these files, named sweep-KIND-SETTING.cubinet)";

int size_from(const std::string& text) {
  char* end = nullptr;
  const long size = std::strtol(text.c_str(), &end, 10);
  if (*end != '\0' || size <= 0 || size > 16384 || size % 64 != 0)
    throw std::invalid_argument(usage);
  return static_cast<int>(size);
}

std::vector<reference::Kernels> open_all(const std::vector<std::string>& files) {
  std::vector<reference::Kernels> all;
  all.reserve(files.size());
  for (const std::string& file : files) all.emplace_back(Bundle::from_file(file));
  return all;
}

// What the command line asks to be done on each GPU.
std::function<void(Card&)> task_of(std::vector<std::string> words,
                                   const reference::Kernels& kernels) {
  const auto take = [&](const char* otherwise) {
    if (words.empty()) return std::string(otherwise);
    std::string first = std::move(words.front());
    words.erase(words.begin());
    return first;
  };
  const std::string command = take("");
  if (command == "check" || command == "check-older")
    return [=, others = open_all(words)](Card& card) {
      if (command == "check") check_built_in(card, kernels);
      check_older(card, kernels, others);
    };

  const int size = size_from(take("4096"));
  if (command == "time" && words.empty())
    return [=](Card& card) { time_built_in(card, kernels, size); };
  if (command == "time-older")
    return [=, others = open_all(words)](Card& card) { time_older(card, kernels, others, size); };
  if (command == "sweep") return [=](Card& card) { sweep(card, kernels, words, size); };
  throw std::invalid_argument(usage);
}

bool passes(kit::Selection& selection) {
  const reference::Kernels kernels;
  const auto task = task_of(selection.arguments(), kernels);
  bool passed = true;
  for (const kit::GpuToCheck& gpu : kit::gpus_to_check(kernels.bundle(), selection)) {
    Card card(gpu, selection);
    if (selection.is_everything())
      std::printf("%sGPU %d: %s, sm_%d\n", kit::is_simulated() ? "SIMULATED " : "", card.device(),
                  card.gpu().name, card.gpu().sm);
    task(card);
    passed &= card.passed();
  }
  selection.expect_found();
  return passed;
}

}  // namespace
}  // namespace cubinet::checks

int main(int argc, char** argv) try {
  cubinet::kit::Selection selection(argc, argv);
  return cubinet::checks::passes(selection) ? 0 : 1;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 2;
}
