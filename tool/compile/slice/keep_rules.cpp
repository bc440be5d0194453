#include "compile/slice/keep_rules.h"

#include <algorithm>

namespace cubinet::compile {

bool KeepRules::is_root(const Declaration& it) const {
  if (it.is_used || (it.is_doubtful && it.names.empty() && !it.is_assertion && !it.is_operator))
    return true;
  if (!it.in_library && (is_wide_ || it.is_doubtful || (it.is_operator && it.qualifiers.empty())))
    return true;
  if (it.is_template || !it.on_device || it.is_builtin) return false;
  if (it.is_kernel) return !it.is_instantiation;
  return !it.is_function ||
         (it.body != 0 && !it.is_inline && !it.is_internal && !it.is_outside_its_class());
}

bool KeepRules::stays_for_its_messages(const Declaration& it) const {
  // As in `static_assert(__CUDA_ARCH__ >= 900)`.
  if (it.in_library) return it.is_assertion && needs_nothing(it);
  if (it.is_template || it.is_outside_its_class()) return false;
  // A constant may be unused for only some targets.
  const bool is_constant = !it.is_function && (it.is_constexpr || it.is_internal);
  return it.on_device || has_device_member(it) || (is_constant && needs_nothing(it));
}

bool KeepRules::needs_nothing(const Declaration& it) const {
  for (uint32_t token = it.span.begin; token < it.span.end; ++token)
    if (token != it.name_token && outline_.declared_by.has(outline_.source[token])) return false;
  return true;
}

bool KeepRules::has_device_member(const Declaration& it) const {
  return it.members.end != 0 &&
         std::ranges::any_of(read_members(outline_.source, outline_.brackets, it),
                             [&](const Declaration& member) {
                               return member.on_device || has_device_member(member);
                             });
}

bool KeepRules::is_optional_member(const Declaration& it) const {
  if (it.is_doubtful || it.is_virtual || it.is_used) return false;
  if (!it.in_library && (is_wide_ || it.on_device)) return false;
  if (it.is_alias) return it.qualifiers.empty() && it.members.end == 0;
  return it.is_function || it.is_friend || (it.is_class && it.names.size() == 1);
}

bool KeepRules::needs_body(const Declaration& it) const {
  if (it.on_device || it.is_evaluated() || it.is_doubtful || it.is_used) return true;
  if (is_wide_ && (!it.in_library || it.is_template || it.is_internal)) return true;
  // Another declaration may have put it on the device, as the toolkit does with `<cmath>`.
  bool is_redeclared = false;
  if (!it.names.empty() && !it.is_member && !it.is_outside_its_class())
    outline_.declared_by.for_each(it.names[0], [&](uint32_t index) {
      const Declaration& other = outline_.declarations[index];
      is_redeclared |= other.on_device && other.body == 0 && other.home == it.home;
    });
  return is_redeclared;
}

std::vector<Symbol> KeepRules::classes_for(const Declaration& it) const {
  if (!it.in_library || it.is_doubtful || it.is_alias) return {};
  std::vector<Symbol> classes = needed_classes_.to_specialise(it);
  const bool is_member = it.is_member || it.is_outside_its_class();
  if (!it.is_function || (is_member && it.on_device)) return classes;
  // Host code converts its arguments freely, as from a number to PyTorch's `Scalar`.
  const bool may_convert = is_wide_ && (is_member || !it.is_operator || it.on_device);
  for (const Symbol name : needed_classes_.to_call(it, may_convert)) classes.push_back(name);
  return classes;
}

bool KeepRules::is_useless(const Declaration& it, const std::vector<Symbol>& classes) const {
  if (!it.in_library) return false;
  // These only spare the host's compiler some work.
  if (it.is_instantiation) return !it.is_kernel;
  // Device code has no use for an operator of the host for any type, as for any stream.
  return it.is_operator && !it.is_member && !is_wide_ && !it.on_device && !it.is_constexpr &&
         classes.empty();
}

}  // namespace cubinet::compile
