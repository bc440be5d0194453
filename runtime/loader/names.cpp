#include "loader/names.h"

#include <algorithm>

namespace cubinet::loader {
namespace {

constexpr size_t most_listed = 40;

struct Named {
  std::string_view symbol;
  std::string_view name;
  std::string_view module;  // empty for a variable
  size_t index;
};

void list(std::string& message, const std::vector<Named>& all) {
  for (size_t i = 0; i < std::min(all.size(), most_listed); ++i) {
    const Named& each = all[i];
    add_line(message, "note",
             {"there is `", each.name, "`",
              each.symbol == each.name ? "" : join({", symbol `", each.symbol, "`"}),
              each.module.empty() ? "" : join({", in module `", each.module, "`"})});
  }
  if (all.size() > most_listed)
    add_line(message, "note", {"and ", number(all.size() - most_listed), " more"});
}

template <typename Predicate>
std::vector<Named> only(std::vector<Named> all, Predicate keep) {
  std::erase_if(all, [&](const Named& each) { return !keep(each); });
  return all;
}

size_t find_one(const std::vector<Named>& all, std::string_view name, std::string_view owner,
                std::string_view kind) {
  auto found = only(all, [&](const Named& each) { return each.symbol == name; });
  if (found.empty()) found = only(all, [&](const Named& each) { return each.name == name; });
  if (found.size() == 1) return found[0].index;

  if (!found.empty()) {
    std::string message = join({owner, " has more than one ", kind, " named `", name, "`"});
    list(message, found);
    add_line(message, "help", {"give its symbol, and its module if several have that symbol"});
    throw Failure{CUBINET_ERROR_AMBIGUOUS, std::move(message)};
  }
  std::string message = join({owner, " has no ", kind, " named `", name, "`"});
  found = only(all, [&](const Named& each) { return each.name.find(name) != std::string::npos; });
  list(message, found.empty() || all.size() <= most_listed ? all : found);
  add_line(message, "help",
           {"give a symbol, or a C++ name with its namespaces and template arguments"});
  throw Failure{CUBINET_ERROR_NOT_FOUND, std::move(message)};
}

void check_module_was_built(const Manifest& manifest, std::string_view name) {
  const auto found = std::ranges::find(manifest.modules, name, &Module::name);
  if (found != manifest.modules.end()) {
    if (!found->optional || !found->variants.empty()) return;
    fail(CUBINET_ERROR_DECLARED_GAP,
         {"module `", name, "` in bundle `", manifest.name,
          "` is left out on purpose: no GPU of the fleet could use it"},
         {"take another path, or add such a GPU to the bundle's fleet and rebuild it"});
  }
  std::vector<Named> all;
  all.reserve(manifest.modules.size());
  for (const Module& module : manifest.modules) all.push_back({module.name, module.name});
  std::string message = join({"bundle `", manifest.name, "` has no module named `", name, "`"});
  list(message, all);
  add_line(message, "help", {"give one of these, or none to search them all"});
  throw Failure{CUBINET_ERROR_NOT_FOUND, std::move(message)};
}

}  // namespace

cubinet_kernel& find_kernel(const cubinet_bundle& bundle, const char* module,
                            std::string_view name) {
  const Manifest& manifest = bundle.storage->manifest();
  if (module) check_module_was_built(manifest, module);
  std::vector<Named> all;
  for (size_t i = 0; i < bundle.kernels.size(); ++i) {
    const cubinet_kernel& kernel = *bundle.kernels[i];
    const std::string& its_module = kernel.module->manifest->name;
    if (!module || its_module == module)
      all.push_back({kernel.names->symbol, kernel.names->name, its_module, i});
  }
  const std::string owner =
      join({module ? join({"module `", module, "` in "}) : "", "bundle `", manifest.name, "`"});
  return *bundle.kernels[find_one(all, name, owner, "kernel")];
}

const Variable& find_variable(const cubinet_kernel& kernel, const Choice& choice,
                              std::string_view name) {
  const std::vector<Variable>& variables = choice.image.variables;
  std::vector<Named> all;
  all.reserve(variables.size());
  for (const Variable& each : variables) all.push_back({each.symbol, each.name, {}, all.size()});
  const std::string owner = join({"the ", choice.target, " image of ", kernel.label()});
  return variables[find_one(all, name, owner, "variable")];
}

}  // namespace cubinet::loader
