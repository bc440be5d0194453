#include "kit/card.h"

#include <filesystem>

#include "checks/array.h"

namespace cubinet::checks {

void Card::step(const std::string& name, const std::string& label,
                const std::function<std::string()>& body) {
  if (!selection_.offer(name + suffix())) return;
  try {
    cuda(cudaSetDevice(device()));
    std::printf("  pass  %s: %s\n", label.c_str(), body().c_str());
  } catch (const kit::Skipped& why) {
    std::printf("  skip  %s: %s\n", label.c_str(), why.what());
  } catch (const std::exception& error) {
    std::printf("  FAIL  %s: %s\n", label.c_str(), error.what());
    passed_ = false;
  }
}

std::string short_name(const cubinet_choice& choice) {
  return std::filesystem::path(choice.source).stem() / choice.target;
}

std::string long_name(const cubinet_choice& choice) {
  return std::string(choice.source) + ", " + choice.target;
}

}  // namespace cubinet::checks
