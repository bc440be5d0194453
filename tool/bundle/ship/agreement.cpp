#include "bundle/ship/agreement.h"

#include <algorithm>
#include <map>
#include <set>

#include "bundle/codes.h"
#include "formats/demangle.h"
#include "toolkit/nvcc_options.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// Other types make another symbol, so comparing by symbol would see two unrelated kernels.
// Templates are left out: CUB's and Thrust's rightly differ with the list of targets.
std::map<std::string, std::set<std::string>> overloads_in(const WholeVariant& variant) {
  std::map<std::string, std::set<std::string>> overloads;
  for (const StoredImage& stored : variant.images)
    for (const Kernel& kernel : stored.image->kernels)
      if (!contains(kernel.name, "<"))
        overloads[kernel.name].insert(formats::demangle(kernel.symbol));
  return overloads;
}

std::string macros_of(const Variant& variant) {
  std::vector<std::string> macros;
  for (const toolkit::NvccArgument& argument : toolkit::parse_nvcc_arguments(variant.flags))
    if (argument.kind == toolkit::OptionKind::macro) macros.push_back(join(argument.words, " "));
  return macros.empty() ? "none" : '`' + join(macros, " ") + '`';
}

}  // namespace

std::vector<Diagnostic> disagreements(const WholeVariant& a, const WholeVariant& b) {
  std::vector<Diagnostic> found;
  const auto theirs = overloads_in(b);
  for (const auto& [name, signatures] : overloads_in(a)) {
    const auto other = theirs.find(name);
    if (other == theirs.end() ||
        std::ranges::find_first_of(signatures, other->second) != signatures.end())
      continue;
    found.push_back({.code = code::parameters_differ,
                     .problem = fmt::format("kernel `{}` has other parameters in each build", name),
                     .notes = {"one has `" + *signatures.begin() + '`',
                               "the other has `" + *other->second.begin() + '`'},
                     .helps = {"build both with the macros and headers that the host code uses"}});
  }
  const std::string one = macros_of(*a.described);
  const std::string other = macros_of(*b.described);
  if (one != other)
    found.push_back(
        as_warning({.code = code::cannot_merge,
                    .problem = fmt::format("`{}` was built with other macros in each: {} and {}",
                                           a.described->source, one, other),
                    .helps = {"if they change what a kernel does, build both with the same"}}));
  return found;
}

}  // namespace cubinet::bundle
