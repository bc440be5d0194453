#include "bundle/build/parameter_types.h"

#include <map>

#include "formats/demangle.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// A longer name is that of a template's instance, and would be repeated in every image.
constexpr size_t longest_type = 200;

// `float const volatile*` becomes `const float*`.
std::string as_usually_written(std::string_view demangled) {
  std::string type = replace_all(demangled, " volatile*", "*");
  // A template's argument can bring it, and it says nothing to a caller.
  if (constexpr std::string_view own_const = " const"; type.ends_with(own_const))
    type.resize(type.size() - own_const.size());
  constexpr std::string_view to_const = " const*";
  if (!type.ends_with(to_const) || type.ends_with("* const*")) return type;
  return "const " + type.substr(0, type.size() - to_const.size()) + '*';
}

// Namespaces do not reach a C symbol. A name that two signatures have gets neither.
std::map<std::string, std::string> by_c_symbol(const std::vector<std::string>& signatures) {
  std::map<std::string, std::string> found;
  for (const std::string& signature : signatures) {
    const std::string name = formats::qualified_name(signature);
    const auto [entry, is_new] = found.emplace(name.substr(name.rfind(':') + 1), signature);
    if (!is_new) entry->second.clear();
  }
  return found;
}

void set_types(Kernel& kernel, std::string_view signature) {
  const std::vector<std::string> types = formats::parameter_types(signature);
  if (types.size() != kernel.parameters.size()) return;
  for (size_t i = 0; i < types.size(); ++i)
    if (types[i].size() <= longest_type) kernel.parameters[i].type = as_usually_written(types[i]);
}

}  // namespace

void add_parameter_types(Variant& variant, const toolkit::SignaturesByTarget& signatures) {
  for (Image& image : variant.images) {
    std::map<std::string, std::string> c_kernels;
    const auto stubs = signatures.find(to_string(image.traits.target.as(ImageKind::ptx)));
    if (stubs != signatures.end()) c_kernels = by_c_symbol(stubs->second);
    for (Kernel& kernel : image.kernels) {
      const auto in_c = c_kernels.find(kernel.symbol);
      set_types(kernel, in_c == c_kernels.end() ? kernel.symbol : in_c->second);
    }
  }
}

}  // namespace cubinet::bundle
