#include "fleet/cmake/configure.h"

#include <algorithm>
#include <set>

#include "core/checksum.h"
#include "fleet/cmake/note_header.h"
#include "fleet/cmake/target_plan.h"
#include "fleet/plan/coverage.h"
#include "util/append.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

constexpr std::string_view guard_header = R"(#ifndef CUBINET_PLANNED
#error "cubinet has no targets for this file: list it in the target without a generator expression"
#endif
)";

// Nothing in a bracket argument is expanded.
void set_variable(std::string_view name, std::string_view value) {
  std::string level = "=";
  while (contains(value, ']' + level)) level += '=';
  print(fmt::format("set(plan_{0} [{1}[\n{2}]{1}])\n", name, level, value));
}

std::vector<Target> for_lto(std::vector<Target> targets) {
  for (Target& target : targets)
    if (target.kind == ImageKind::cubin) target.kind = ImageKind::lto;
  return targets;
}

// Not numbered, so that declaring another source recompiles no other.
std::string header_of(const DeclaredSource& source) {
  return fmt::format("source-{:016x}.h", checksum(source.name));
}

class Reply {
 public:
  explicit Reply(const TargetRequest& request)
      : request_(request),
        toolkit_(request.nvcc.empty() ? toolkit::find_toolkit()
                                      : toolkit::find_toolkit(request.nvcc)),
        plan_(plan_target(request, toolkit_)) {}

  void print_variables() const {
    set_variable("summary", printable(summary()));
    set_variable("other_pools", lacks_pool() ? printable(pool_names()) : "");
    set_variable("architectures", cmake_architectures(plan_.targets));
    set_variable("project_architectures", cmake_architectures(without_families(plan_.targets)));
    set_variable("check_options", join(check_options(), ";"));
    set_variable("flags", join(gencode_flags(plan_.targets), ";"));
    set_variable("lto_flags", join(gencode_flags(for_lto(plan_.targets)), ";"));
    set_variable("common_flags", join(compression_flags(), ";"));
    // nvlink warns of each object that lacks a target. The check tells intended from accidental.
    set_variable("link_flags", join(gencode_flags(plan_.link_targets), ";") +
                                   ";-Xnvlink=--suppress-arch-warning");
    for (size_t i = 0; i < plan_.sources.size(); ++i) {
      const SourcePlan& planned = plan_.sources[i];
      set_variable(fmt::format("flags_{}", i), join(gencode_flags(planned.targets), ";"));
      set_variable(fmt::format("header_{}", i), header_of(planned.source));
    }
    if (!plan_.sources.empty()) set_variable("sources_summary", printable(sources_summary()));
    set_variable("remarks", std::to_string(plan_.diagnostics.size()));
    for (size_t i = 0; i < plan_.diagnostics.size(); ++i)
      set_variable(fmt::format("remark_{}", i + 1), trim(render(plan_.diagnostics[i])));
  }

  void write_files() const {
    // A source that is not built has no object, so the ordinary objects speak for it.
    std::vector<Module> unbuilt;
    for (const auto& [source, targets] : plan_.sources) {
      Module module = module_of(source.name, source.requirement, targets);
      if (targets.empty())
        unbuilt.push_back(std::move(module));
      else
        write_header(header_of(source), {module});
    }
    write_header("unbuilt.h", unbuilt);
    write_file_if_changed(request_.folder / "unbuilt.cu", "// Carries the note of unbuilt.h.\n");
    unbuilt.insert(unbuilt.begin(), module_of("", std::nullopt, plan_.targets));
    write_header("target.h", unbuilt);

    write_file_if_changed(request_.folder / "guard.h", guard_header);

    std::vector<Pool> pools = plan_.pools;
    for (Pool& pool : pools) pool.gpu = to_string(Target{.sm = pool.sm});
    write_file_if_changed(request_.folder / "fleet.toml", to_toml(pools));
  }

 private:
  std::string summary() const {
    const std::string cuda = "CUDA " + to_string(toolkit_.version);
    if (plan_.is_narrowed)
      return fmt::format("{} for pool `{}` alone (CUBINET_POOL), with {}",
                         targets_in_words(plan_.targets), request_.pool, cuda);
    std::string line =
        fmt::format("{} from {}, with {}", targets_in_words(plan_.targets), request_.origin, cuda);
    if (lacks_pool())
      line += fmt::format("; not narrowed, as it has no pool `{}` (CUBINET_POOL)", request_.pool);
    return line;
  }

  bool lacks_pool() const { return !request_.pool.empty() && !plan_.is_narrowed; }

  std::string pool_names() const {
    return list_in_words(
        transformed(plan_.pools, [](auto& pool) { return '`' + pool.name + '`'; }));
  }

  // For sources that share one requirement.
  std::string sources_summary() const {
    const auto& [source, targets] = plan_.sources.front();
    return fmt::format("{} {}",
                       list_in_words(transformed(request_.sources, &DeclaredSource::name), 3),
                       targets.empty() ? "not built: no pool meets " + to_string(source.requirement)
                                       : "for " + targets_in_words(targets));
  }

  Arguments check_options() const {
    std::set<std::string> options;
    for (const Pool& pool : plan_.pools) {
      const auto needs_jit = [&](const std::vector<Target>& targets) {
        return serves(targets, ImageKind::ptx, pool) && !serves(targets, ImageKind::cubin, pool);
      };
      if (!needs_jit(plan_.targets) &&
          std::ranges::none_of(plan_.sources, needs_jit, &SourcePlan::targets))
        options.insert(fmt::format("--native=sm_{}", pool.sm));
    }
    return {options.begin(), options.end()};
  }

  Arguments compression_flags() const {
    return plan_.compression ? toolkit_.compression_flags(*plan_.compression) : Arguments{};
  }

  Module module_of(const std::string& source, const std::optional<Target>& requirement,
                   const std::vector<Target>& targets) const {
    Variant variant{source, requirement, toolkit_.full_version};
    for (const Target& target : targets) {
      // nvcc leaves small cubins as they are, so only PTX is sure to be compressed.
      const bool is_compressed = plan_.compression && target.kind == ImageKind::ptx;
      variant.images.push_back(
          {toolkit_.traits(target, is_compressed ? *plan_.compression : Compression::none)});
    }
    return {source, requirement.has_value(), {variant}};
  }

  void write_header(const std::string& name, const std::vector<Module>& modules) const {
    Manifest manifest{.name = request_.name, .modules = modules};
    manifest.pools = transformed(plan_.pools, &Pool::for_manifest);
    write_file_if_changed(request_.folder / name, note_header(manifest, !request_.is_archive));
  }

  const TargetRequest& request_;
  toolkit::Toolkit toolkit_;
  TargetPlan plan_;
};

}  // namespace

void configure_target(const fs::path& request_file) {
  const TargetRequest request = read_request(request_file);
  const Reply reply(request);
  if (!request.folder.empty()) reply.write_files();
  reply.print_variables();
}

}  // namespace cubinet::fleet
