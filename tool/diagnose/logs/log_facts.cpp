#include "diagnose/logs/log_facts.h"

#include <set>

#include "fleet/pool_fields.h"
#include "fleet/products.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

using Phrases = std::initializer_list<std::string_view>;

// The one value that `read` gives for these phrases; it returns a default for none.
template <typename Read>
auto agreed(const PastedLog& log, Phrases phrases, Read read) {
  using Value = decltype(read(""));
  std::set<Value> values;
  for (const std::string_view phrase : phrases)
    for (const LogMatch& found : log.find(phrase)) values.insert(read(found.parts.back()));
  values.erase(Value{});
  return values.size() == 1 ? *values.begin() : Value{};
}

// `128`, as in PyTorch's `+cu128`.
Version read_wheel_tag(std::string_view word) {
  const int number = number_at_start(word).value_or(0);
  return number >= 100 && number < 300 ? Version{number / 10, number % 10} : Version{};
}

Version toolkit_in(const PastedLog& log) {
  // The surest evidence first.
  for (const Version version :
       {agreed(log, {"compilation tools, release {},", "cuda compiler identification is nvidia {}"},
               read_cuda_version),
        agreed(log, {"cuda-{}/", "cuda/v{}/"}, read_cuda_version),
        agreed(log, {"cuda runtime version: {}", "cuda used to build pytorch: {}"},
               read_cuda_version),
        agreed(log, {"torch{...}+cu{}", "pytorch version{...}+cu{}"}, read_wheel_tag)})
    if (version.known()) return version;
  return {};
}

Driver driver_in(const PastedLog& log) {
  const Driver branch =
      agreed(log, {"driver version: {}", "kernel module {}"}, [](std::string_view word) {
        return contains(word, ".") ? parse_driver(word).value_or(Driver{}) : Driver{};
      });
  if (branch.stated()) return branch;
  return Driver::from_cuda(agreed(
      log, {"cuda driver version: {}", "too old (found version {})", "with a cuda {} driver"},
      read_cuda_version));
}

int read_sm(std::string_view word) { return fleet::parse_architecture(word).value_or(Target{}).sm; }

// The longest run of first words that names a product.
int sm_of_product(std::string_view text) {
  std::vector<std::string_view> words = split(text, " ,()|:");
  for (words.resize(std::min<size_t>(words.size(), 6)); !words.empty(); words.pop_back())
    if (const auto product = fleet::find_product(join({words.begin(), words.end()}, " ")))
      return product->sm;
  return 0;
}

int gpu_in(const PastedLog& log) {
  const int stated = agreed(log,
                            {"with cuda capability {} is", "with cuda capability sm_{}",
                             "which is of cuda capability {}", ", compute capability {}",
                             "compute capability: {}", "no usable image for gpu {...}, sm_{})"},
                            read_sm);
  return stated != 0 ? stated : agreed(log, {"nvidia {...}", "tesla {...}"}, sm_of_product);
}

std::vector<Target> targets_in(const PastedLog& log) {
  std::set<Target> targets;
  for (const std::string_view phrase : {"supports cuda capabilities {...}", ",code={}"})
    for (const LogMatch& found : log.find(phrase))
      for (const std::string_view word : split(found.parts[0], " ,.[]\\"))
        if (const auto target = parse_target(lowercase(word))) targets.insert(*target);
  return {targets.begin(), targets.end()};
}

}  // namespace

Version read_cuda_version(std::string_view word) {
  const int number = number_at_start(word).value_or(0);
  if (number < 1000 && !contains(word, ".")) return {};
  const Version version = number >= 1000 ? Driver::from_api_version(number).cuda
                                         : parse_version(word).value_or(Version{});
  return version.major >= 6 && version.major < 30 ? version : Version{};
}

LogFacts read_facts(const PastedLog& log) {
  return {toolkit_in(log), driver_in(log), gpu_in(log), targets_in(log)};
}

}  // namespace cubinet::diagnose
