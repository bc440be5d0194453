#include "bundle/typed/host_types.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::bundle {
namespace {

using Kind = facts::Type::Kind;

std::optional<std::string> half_type(const facts::Type& type) {
  if (type.name == "__half") return "::cubinet::Half";
  if (type.name == "__half2") return "::cubinet::Half2";
  if (type.name == "__nv_bfloat16") return "::cubinet::BFloat16";
  if (type.name == "__nv_bfloat162") return "::cubinet::BFloat162";
  return std::nullopt;
}

// A source may define a type of this name for itself, with other members.
bool is_tensor_map(const facts::Type& type, const facts::View& view) {
  return type.kind == Kind::defined && type.name == "CUtensorMap_st" &&
         contains(view.definitions.at(type.name).location, "/cuda.h:");
}

bool is_enum(const facts::Definition& definition) { return !definition.underlying.empty(); }

std::string_view keyword_of_copy(const facts::Definition& definition) {
  return definition.keyword == "union" ? "union" : "struct";
}

std::string with_qualifiers(const facts::Type& type, const std::string& name) {
  if (type.qualifiers.empty()) return name;
  return type.kind == Kind::pointer ? name + ' ' + type.qualifiers : type.qualifiers + ' ' + name;
}

// Equal for two types that one copy can stand for.
std::string identity_of(const facts::Type& type, const facts::View& view) {
  const facts::Definition& definition = view.definitions.at(type.name);
  std::string identity = join(describe_layout("", type, view), "\n");
  identity += definition.in_header ? "\nheader" : "\nsource";
  for (const auto& [name, value] : definition.enumerators) identity += '\n' + name + '=' + value;
  for (const facts::Field& field : definition.fields) identity += '\n' + field.initial;
  return identity;
}

std::string fields_of(const facts::Definition& definition) {
  std::string text;
  for (const facts::Field& field : definition.fields)
    text += fmt::format("{} {} {} {}\n", field.name, field.type.name, field.bit_offset,
                        field.type.size);
  return text;
}

bool has_unique_name(const facts::Field& field, const facts::Definition& definition) {
  return !field.name.empty() &&
         std::ranges::count(definition.fields, field.name, &facts::Field::name) == 1;
}

void assert_members(const facts::Type& type, const facts::View& view, const std::string& path,
                    uint64_t start, const std::string& owner, std::string& text) {
  if (type.kind != Kind::defined || half_type(type)) return;
  const facts::Definition& definition = view.definitions.at(type.name);
  for (const facts::Field& field : definition.fields) {
    // A library's reserved names are not the same in every version of it.
    if (!field.is_public || field.bit_width != 0 || field.type.size == 0 ||
        !has_unique_name(field, definition) || field.name.starts_with('_'))
      continue;
    const std::string member = path + field.name;
    const uint64_t offset = start + field.bit_offset / 8;
    const std::string value = fmt::format("::std::declval<Host&>().{}", member);
    text += fmt::format("  static_assert(offsetof(Host, {}) == {} && {},\n                {});\n",
                        member, offset,
                        field.type.kind == Kind::builtin
                            ? fmt::format("::std::is_same_v<::std::remove_cv_t<decltype({})>, {}>",
                                          value, field.type.name)
                            : fmt::format("sizeof({}) == {}", value, field.type.size),
                        to_string_literal(fmt::format("on the device, {}::{} is {} at offset {}",
                                                      owner, member, field.type.name, offset)));
    assert_members(field.type, view, member + '.', offset, owner, text);
  }
}

uint64_t round_up(uint64_t offset, uint64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

}  // namespace

HostTypes::HostTypes(std::string bundle, const std::vector<ScannedModule>& modules)
    : bundle_(std::move(bundle)) {
  reserve({{bundle_}}, "bundle");
  reserve({{bundle_}, {"copies"}}, "");
  for (const ScannedModule& scanned : modules) {
    std::set<const facts::View*> views;
    for (const auto& [symbol, matches] : scanned.kernels) {
      for (const MatchedKernel& match : matches) views.insert(match.view);
      if (const facts::Kernel* kernel = matches[0].source)
        reserve(scope_in_bundle(bundle_, kernel->namespaces), kernel->identifier);
    }
    std::map<std::string, std::string> layouts;
    for (const facts::View* view : views) {
      for (const auto& [key, definition] : view->definitions) {
        if (definition.in_header)
          reserve(definition.namespaces, definition.local_name);
        else
          reserve(scope_in_bundle(bundle_, definition.namespaces), "");
        const std::string layout = fields_of(definition);
        if (layouts.try_emplace(key, layout).first->second != layout)
          varying_.emplace(scanned.module->name, key);
      }
    }
  }
}

void HostTypes::reserve(const Scope& scope, const std::string& identifier) {
  taken_.insert(qualify(scope, identifier));
  for (auto end = scope.begin(); end != scope.end(); ++end)
    namespaces_.insert(qualify({scope.begin(), end}, end->name));
}

std::string HostTypes::unique(const Scope& scope, const std::string& wanted,
                              const std::string& module) {
  std::string identifier = to_identifier(wanted);
  while (is_namespace(qualify(scope, identifier)) ||
         !taken_.insert(qualify(scope, identifier)).second)
    identifier += '_' + to_identifier(module);
  return identifier;
}

std::optional<std::string> HostTypes::name(const facts::Type& type, const Origin& origin) {
  std::optional<std::string> plain;
  if (type.kind == Kind::builtin) {
    plain = type.name;
  } else if (type.kind == Kind::pointer) {
    const facts::Type& target = type.element[0];
    plain = name(target, origin).value_or(with_qualifiers(target, "void")) + '*';
  } else if (type.kind == Kind::array) {
    // An array of a type that is only declared is no type.
    const facts::Type& element = type.element[0];
    if (element.kind == Kind::builtin || element.kind == Kind::array) plain = name(element, origin);
    if (!plain || type.size == 0) return std::nullopt;
    plain = fmt::format("::cubinet::typed::Array<{}, {}>", *plain, type.size / element.size);
  } else if (type.kind == Kind::defined) {
    const facts::Definition& definition = origin.view.definitions.at(type.name);
    if (definition.in_header) {
      plain = declare(definition, origin);
    } else {
      const Copy& copy = copy_of(type, origin);
      plain = qualify(copy.scope, copy.identifier);
    }
  }
  return plain ? std::optional(with_qualifiers(type, *plain)) : std::nullopt;
}

std::optional<std::string> HostTypes::declare(const facts::Definition& definition,
                                              const Origin& origin) {
  // Libraries name their inline namespaces after versions and targets, which a host may not share.
  const Scope& scope = definition.namespaces;
  if (!definition.can_be_declared || std::ranges::any_of(scope, &facts::Namespace::is_inline) ||
      (!scope.empty() && scope[0].name == "std"))
    return std::nullopt;

  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (const auto& [type, value] : definition.arguments) {
    const auto spelling = name(type, origin);
    if (!spelling) return std::nullopt;
    parameters.push_back(value.empty() ? "typename" : *spelling);
    arguments.push_back(value.empty() ? *spelling : to_number(value));
  }
  const std::string qualified = qualify(scope, definition.identifier);
  if (declared_.insert(qualified).second)
    declarations_.add(
        scope, fmt::format("{}{} {}{};\n",
                           parameters.empty() ? "" : "template <" + join(parameters, ", ") + ">\n",
                           definition.keyword, definition.identifier,
                           is_enum(definition) ? " : " + definition.underlying : ""));
  return arguments.empty() ? qualified : qualified + '<' + join(arguments, ", ") + '>';
}

// A struct is only declared here. Its members wait, since they may lead back to it.
HostTypes::Copy& HostTypes::copy_of(const facts::Type& type, const Origin& origin) {
  const auto [entry, is_new] = copies_.try_emplace(identity_of(type, origin.view));
  Copy& copy = entry->second;
  if (!is_new) return copy;
  const facts::Definition& definition = origin.view.definitions.at(type.name);
  copy.scope = definition.in_header ? Scope{{bundle_}, {"copies"}}
                                    : scope_in_bundle(bundle_, definition.namespaces);
  copy.identifier = unique(copy.scope, definition.local_name, origin.module);
  if (is_tensor_map(type, origin.view)) {
    declarations_.add(copy.scope, fmt::format("using {} = ::cubinet::typed::AnyTensorMap<{}>;\n",
                                              copy.identifier, type.alignment));
    copy.is_complete = true;
    return copy;
  }
  if (!is_enum(definition)) {
    declarations_.add(copy.scope,
                      fmt::format("{} {};\n", keyword_of_copy(definition), copy.identifier));
    pending_.push_back({type, origin});
    return copy;
  }
  std::string text = fmt::format("enum class {} : {} {{\n", copy.identifier, definition.underlying);
  for (const auto& [name, value] : definition.enumerators)
    text += fmt::format("  {} = {},\n", name, to_number(value));
  declarations_.add(copy.scope, text + "};\n");
  copy.is_complete = true;
  return copy;
}

std::optional<std::string> HostTypes::complete_copy(const facts::Type& type, const Origin& origin) {
  Copy& copy = copy_of(type, origin);
  if (!copy.is_complete.has_value()) {
    const auto members = members_of(type, origin);
    copy.is_complete = members.has_value();
    if (members)
      definitions_.add(
          copy.scope,
          fmt::format("{0} alignas({1}) {2} {{\n{3}}};\nstatic_assert({4}<{2}>());\n",
                      keyword_of_copy(origin.view.definitions.at(type.name)), type.alignment,
                      copy.identifier, *members, check_of(type, origin)));
  }
  return *copy.is_complete ? std::optional(qualify(copy.scope, copy.identifier)) : std::nullopt;
}

// Nothing unless plain members, with at most `alignas`, give the device's layout.
std::optional<std::string> HostTypes::members_of(const facts::Type& type, const Origin& origin) {
  const facts::Definition& definition = origin.view.definitions.at(type.name);
  if (type.size == 0 || definition.has_hidden_fields ||
      varying_.contains({origin.module, type.name}))
    return std::nullopt;
  const bool is_union = definition.keyword == "union";
  std::string text;
  uint64_t end = 0;
  for (const facts::Field& field : definition.fields) {
    const uint64_t offset = field.bit_offset / 8;
    if (field.bit_width != 0 || field.type.size == 0 || !has_unique_name(field, definition))
      return std::nullopt;
    const uint64_t start = is_union ? 0 : end;
    uint64_t alignment = field.type.alignment;
    while (round_up(start, alignment) < offset) alignment *= 2;
    if (round_up(start, alignment) != offset || alignment > type.alignment) return std::nullopt;
    const auto declaration = member(field.type, field.name, origin);
    if (!declaration) return std::nullopt;
    text += alignment == field.type.alignment ? "  " : fmt::format("  alignas({}) ", alignment);
    text += *declaration;
    if (!field.initial.empty())
      text += fmt::format(" = static_cast<{}>({})", declaration->substr(0, declaration->rfind(' ')),
                          to_number(field.initial));
    text += ";\n";
    end = std::max(end, offset + field.type.size);
  }
  if (round_up(std::max<uint64_t>(end, 1), type.alignment) != type.size) return std::nullopt;
  return text;
}

std::optional<std::string> HostTypes::member(const facts::Type& type, const std::string& declarator,
                                             const Origin& origin) {
  if (type.kind == Kind::array)
    return member(type.element[0],
                  fmt::format("{}[{}]", declarator, type.size / type.element[0].size), origin);
  std::optional<std::string> spelling = half_type(type);
  if (!spelling && type.kind == Kind::defined) {
    const facts::Definition& definition = origin.view.definitions.at(type.name);
    if (is_enum(definition)) spelling = name(type, origin);
    if (!spelling) spelling = complete_copy(type, origin);
  } else if (!spelling) {
    spelling = name(type, origin);
  }
  return spelling ? std::optional(*spelling + ' ' + declarator) : std::nullopt;
}

std::string HostTypes::check_of(const facts::Type& type, const Origin& origin) {
  const Scope scope{{bundle_}, {"cubinet_checks"}};
  const auto [entry, is_new] =
      checks_.try_emplace(join(describe_layout("", type, origin.view), "\n"));
  if (!is_new) return entry->second;
  std::string_view kind;
  if (type.kind == Kind::defined)
    kind = is_enum(origin.view.definitions.at(type.name)) ? "::std::is_enum_v<Host> && "
                                                          : "!::std::is_scalar_v<Host> && ";
  const std::string identifier = unique(scope, "is_like " + type.name, origin.module);
  std::string text = fmt::format(
      "template <typename Host>\nconstexpr bool {}() {{\n"
      "  static_assert({}sizeof(Host) == {} && alignof(Host) == {},\n                {});\n",
      identifier, kind, type.size, type.alignment,
      to_string_literal(fmt::format("the kernel takes {}, of size {} and alignment {}", type.name,
                                    type.size, type.alignment)));
  assert_members(type, origin.view, "", 0, type.name, text);
  check_text_.add(scope, text + "  return true;\n}\n");
  return entry->second = qualify(scope, identifier);
}

HostParameter HostTypes::parameter(const facts::Type& type, const Origin& origin) {
  if (const auto half = half_type(type)) return {*half};
  if (is_tensor_map(type, origin.view))
    return {.type = "::cubinet::typed::AnyTensorMap<>", .by_reference = true};
  if (type.kind == Kind::pointer && is_tensor_map(type.element[0], origin.view))
    return {.type = *name(type, origin),
            .wider = fmt::format("::cubinet::typed::TensorMapPointer<{}>",
                                 *name(type.element[0], origin))};
  if (type.kind == Kind::other) return {.check = check_of(type, origin), .by_reference = true};
  if (type.kind != Kind::defined) return {*name(type, origin)};

  const facts::Definition& definition = origin.view.definitions.at(type.name);
  if (is_enum(definition)) {
    if (const auto spelling = name(type, origin)) return {*spelling};
  } else if (!definition.in_header) {
    if (const auto copy = complete_copy(type, origin)) return {.type = *copy, .by_reference = true};
  } else if (!contains(definition.location, ".cuh:") && !contains(definition.location, ".cu:")) {
    // Only nvcc reads the others, so their types cannot be asked of every caller.
    if (const auto own = declare(definition, origin))
      return {.type = *own, .check = check_of(type, origin), .by_reference = true};
  }
  return {.check = check_of(type, origin),
          .copy = complete_copy(type, origin).value_or(""),
          .by_reference = true};
}

std::string HostTypes::finish() {
  while (!pending_.empty()) {
    const Pending next = pending_.back();
    pending_.pop_back();
    complete_copy(next.type, next.origin);
  }
  return declarations_.text() + check_text_.text() + definitions_.text();
}

}  // namespace cubinet::bundle
