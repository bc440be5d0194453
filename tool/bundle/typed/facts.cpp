#include "bundle/typed/facts.h"

#include <nlohmann/json.hpp>

namespace cubinet::bundle::facts {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds them by argument-dependent lookup
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Type, kind, name, qualifiers, size, alignment, element)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TemplateArgument, type, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, type, bit_offset, bit_width, is_public, initial)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Enumerator, name, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Namespace, name, is_inline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Definition, keyword, namespaces, identifier, local_name,
                                   arguments, location, in_header, can_be_declared,
                                   has_hidden_fields, fields, underlying, enumerators)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, symbol, name, namespaces, identifier, arguments,
                                   parameters, location, in_system_header, is_empty, guard)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(View, errors, lacks_a_file, kernels, definitions,
                                   asks_for_target, fingerprint, files, search_path, libraries)
// NOLINTEND(misc-use-internal-linkage)

std::string write_view(const View& view) {
  return nlohmann::json(view).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

View read_view(std::string_view json) { return nlohmann::json::parse(json).get<View>(); }

}  // namespace cubinet::bundle::facts
