#include "fleet/plan/bundle_config.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/gpu.h"
#include "core/launch_limits.h"
#include "fleet/codes.h"
#include "fleet/plan/declared_parameters.h"
#include "fleet/plan/prebuilt_requirements.h"
#include "fleet/pool_fields.h"
#include "toolkit/reserved_flags.h"
#include "util/append.h"
#include "util/codes.h"
#include "util/text.h"
#include "util/text_file.h"
#include "util/toml.h"

namespace cubinet::fleet {
namespace {

using Value = const TomlValue&;

// Unlike lexically_normal(), keeps `..`, whose meaning depends on symbolic links.
fs::path absolute_path(const fs::path& path) {
  fs::path result;
  for (const fs::path& part : fs::absolute(path))
    if (part != ".") result /= part;
  return result;
}

// Only the first few get a suggestion, since each costs a look at the whole folder.
void check_source(const fs::path& directory, const std::string& source, const std::string& location,
                  size_t& missing) {
  constexpr size_t most_suggestions = 20;
  const fs::path path = directory / source;
  std::error_code error;
  if (is_file(path)) return;
  Diagnostic diagnostic{
      .code = code::missing_source,
      .problem = fmt::format("the source `{}` {}", source,
                             path_exists(path) ? "is not a file" : "does not exist"),
      .location = location,
      .notes = {"looked for " + path.string()}};
  if (++missing > most_suggestions) throw Error(diagnostic);
  std::vector<std::string> neighbours;
  for (const fs::directory_entry& entry : fs::directory_iterator(path.parent_path(), error))
    if (entry.is_regular_file(error)) neighbours.push_back(entry.path().filename());
  if (const auto near = suggestions(path.filename().string(), neighbours); !near.empty())
    diagnostic.helps.push_back(did_you_mean({fs::path(source).replace_filename(near[0])}));
  throw Error(diagnostic);
}

void open_source(VariantConfig& variant, const fs::path& directory, const std::string& location,
                 size_t& missing) {
  check_source(directory, variant.source, location, missing);
  variant.prebuilt = read_prebuilt(directory, variant.source, location);
  if (variant.prebuilt) variant.flags.clear();
}

// nvcc and `cubinet extract` put the target in a file's name, as in `gemm.sm_90a.cubin`.
std::string default_module_name(const VariantConfig& variant) {
  const fs::path stem = fs::path(variant.source).stem();
  const std::string last = stem.extension();
  const bool names_target = !last.empty() && parse_target(last.substr(1)).has_value();
  return variant.prebuilt != nullptr && names_target ? stem.stem() : stem;
}

Extent read_extent(Value value) {
  const std::vector<TomlValue> numbers =
      value.kind == TomlValue::Kind::array ? value.items : std::vector{value};
  if (numbers.empty() || numbers.size() > 3) value.must_be("one to three numbers");
  Extent extent{1, 1, 1};
  for (size_t i = 0; i < numbers.size(); ++i) {
    extent[i] = whole_number(numbers[i].text).value_or(0);
    if (extent[i] == 0) numbers[i].must_be("a whole number from 1 up");
  }
  return extent;
}

Extent read_extent(Value value, const LaunchLimit& limit) {
  const Extent extent = read_extent(value);
  if (!limit.allows(extent))
    throw Error({.code = code::bad_value,
                 .problem = fmt::format("`{}` is {}, but no GPU allows more than {} in all, or {}",
                                        value.key, fmt::join(extent, " x "), limit.total,
                                        fmt::join(limit.each, " x ")),
                 .location = value.location});
  return extent;
}

uint32_t read_bytes(Value value) {
  const auto bytes = parse_size(value.string_or_number(), 1);
  if (!bytes || *bytes > UINT32_MAX)
    value.must_be(R"(a number of bytes or a size such as "96 KiB")");
  return static_cast<uint32_t>(*bytes);
}

// For the kernel of this name, or with none for all of a variant's.
std::vector<TomlKey> kernel_keys(VariantConfig& variant, LaunchNeeds& launch,
                                 const std::string& name) {
  return {{"parameters",
           [&variant, name](Value v) { variant.parameters[name] = read_declared_parameters(v); }},
          {"block", [&](Value v) { launch.block = read_extent(v, block_limit); }},
          {"cluster", [&](Value v) { launch.cluster = read_extent(v, cluster_limit); }},
          {"tile", [&](Value v) { launch.tile = read_extent(v); }},
          {"shared_memory", [&](Value v) { launch.shared_memory = read_bytes(v); }}};
}

Target read_requirement(Value value) {
  if (const auto target = parse_requirement(value.string_or_number(), value.location))
    return *target;
  value.must_be(R"(one target, such as "sm_80" or "sm_90a")");
}

bool has_same_requirement(const VariantConfig& a, const VariantConfig& b) {
  const Target x = a.requirement.value_or(Target{});
  const Target y = b.requirement.value_or(Target{});
  return current_sm(x.sm) == current_sm(y.sm) && x.suffix == y.suffix;
}

// The loader would have no reason to prefer one. It does put a cubin before PTX, so two prebuilt
// files may share a requirement if they share no target.
std::optional<Diagnostic> find_tie(const std::string& module, const VariantConfig& variant,
                                   const VariantConfig& other) {
  if (!has_same_requirement(other, variant)) return std::nullopt;
  std::string what = variant.requirement ? "that require " + to_string(*variant.requirement)
                                         : "with no requirement";
  if (variant.prebuilt != nullptr && other.prebuilt != nullptr) {
    const std::vector<PrebuiltImage>& images = variant.prebuilt->images;
    const auto shared = std::ranges::find_if(
        images, [&](auto& image) { return other.prebuilt->find(image.traits.target) != nullptr; });
    if (shared == images.end()) return std::nullopt;
    what = "with an image for " + to_string(shared->traits.target);
  }
  Diagnostic tie{.code = code::same_variant,
                 .problem = fmt::format("module `{}` has two variants {}", module, what),
                 .location = variant.location,
                 .notes = {fmt::format("the other is `{}`, at {}", other.source, other.location)},
                 .helps = {"give one a different `requires`, or its own `name`"}};
  if (variant.location.empty()) {
    tie.notes = {fmt::format("they are `{}` and `{}`", other.source, variant.source)};
    tie.helps = {"leave one out, or rename it to make it a module of its own"};
  } else if (variant.implied_requirement || other.implied_requirement) {
    tie.notes.emplace_back("without `requires`, a prebuilt file requires what it is built for");
  }
  return tie;
}

void finish_module(ModuleConfig& module, Mistakes& mistakes) {
  imply_requirements(module);
  std::vector<const VariantConfig*> distinct;
  for (const VariantConfig& variant : module.variants) {
    std::optional<Diagnostic> tie;
    for (const VariantConfig* other : distinct)
      if (!tie) tie = find_tie(module.name, variant, *other);
    if (tie)
      mistakes.add(std::move(*tie));
    else
      distinct.push_back(&variant);
  }
}

class ConfigReader {
 public:
  ConfigReader(fs::path path, std::optional<Fleet> fleet)
      : path_(std::move(path)), fleet_is_given_(fleet.has_value()) {
    config_.files_read = {absolute_path(path_)};
    config_.directory = config_.files_read[0].parent_path();
    if (fleet) config_.fleet = std::move(*fleet);
  }

  BundleConfig read() {
    const TomlValue root = parse_toml(read_text(path_), path_);
    const std::string title = "`" + path_.string() + "`";
    if (root.find("pools") && !root.find("bundle"))
      misuse(title + " describes a fleet, not a bundle",
             "give it as `--fleet " + path_.string() + "`");
    read_table(root, title,
               {{"bundle", [&](Value v) { read_bundle(v); }, true},
                {"module", [&](Value v) { read_modules(v); }, true}},
               mistakes_);
    mistakes_.throw_if_any();
    return std::move(config_);
  }

 private:
  void read_bundle(Value table) {
    Policy& policy = config_.policy;
    read_table(
        table, "[bundle]",
        {{"name", [&](Value v) { read_name(v); }, true},
         {"fleet", [&](Value v) { read_fleet_file(v); }},
         {"architectures", [&](Value v) { read_architectures(v); }},
         {"flags", [&](Value v) { read_flags(v, config_.flags); }},
         {"cover",
          [&](Value v) { policy.cover = static_cast<Policy::Cover>(v.choice(cover_names())); }},
         {"ptx", [&](Value v) { policy.ptx = static_cast<Policy::Ptx>(v.choice(ptx_names())); }},
         {"allow_jit", [&](Value v) { policy.allow_jit = v.boolean(); }},
         {"lower_ptx", [&](Value v) { policy.lower_ptx = v.boolean(); }},
         {"storage",
          [&](Value v) { policy.storage = static_cast<Storage>(v.choice(storage_names())); }}},
        mistakes_);
    if (table.find("fleet") && table.find("architectures"))
      mistakes_.add({.code = code::bad_value,
                     .problem = "[bundle] has both `fleet` and `architectures`",
                     .location = table.find("architectures")->key_location,
                     .helps = {"keep one of them"}});
    if (!fleet_is_given_ && !table.find("fleet") && !table.find("architectures"))
      mistakes_.add({.code = code::no_fleet,
                     .problem = "[bundle] has no `fleet` or `architectures`",
                     .location = table.location,
                     .helps = {"add one, or give `--fleet`, `--gpu` or `--arch`"}});
  }

  void read_name(Value value) {
    config_.name = value.string();
    if (as_bundle_name(config_.name) != config_.name)
      value.must_be("letters, digits, `_`, `-` and `.`, with no digit first");
  }

  void read_fleet_file(Value value) {
    const fs::path file = path_.parent_path() / value.string();
    if (fleet_is_given_) return;
    config_.files_read.push_back(absolute_path(file));
    config_.fleet = read_fleet(file);
  }

  void read_architectures(Value value) {
    std::string list;
    for (Value item : value.kind == TomlValue::Kind::array ? value.items : std::vector{value})
      list += item.string_or_number() + ' ';
    if (!fleet_is_given_) config_.fleet = parse_architectures(list, value.location);
  }

  void read_flags(Value value, std::vector<std::string>& all) {
    const std::vector<std::string> flags = value.strings();
    toolkit::check_flags(flags, transformed(value.items, &TomlValue::location), mistakes_);
    append(all, flags);
  }

  void read_modules(Value value) {
    if (value.kind != TomlValue::Kind::array || value.items.empty())
      value.must_be("one or more `[[module]]` tables, with double brackets");
    for (Value table : value.items) read_module(table);
    for (ModuleConfig& module : config_.modules) finish_module(module, mistakes_);
  }

  void read_module(Value table) {
    ModuleConfig module;
    VariantConfig variant{.flags = config_.flags, .location = table.location};
    bool has_source = false;
    const auto read_source = [&](Value v) {
      variant.source = v.string();
      open_source(variant, config_.directory, v.location, missing_sources_);
      module.name = default_module_name(variant);
      has_source = true;
    };
    const auto read_own_flags = [&](Value v) {
      if (variant.prebuilt)
        throw Error({.code = code::contradicts_file,
                     .problem = fmt::format("`{}` is prebuilt, so `flags` cannot change it",
                                            variant.source),
                     .location = v.key_location,
                     .helps = {"give them to the compiler that makes the file"}});
      read_flags(v, variant.flags);
    };
    const auto read_kernels = [&](Value kernels) {
      for (Value kernel : kernels.entries())
        read_table(kernel, "[module.kernels." + kernel.key + "]",
                   kernel_keys(variant, variant.kernels[kernel.key] = variant.launch, kernel.key),
                   mistakes_);
    };
    std::vector<TomlKey> keys = kernel_keys(variant, variant.launch, "");
    keys.insert(keys.end(),
                {{"source", read_source, true},
                 {"name", [&](Value v) { module.name = v.string(); }},
                 {"requires", [&](Value v) { variant.requirement = read_requirement(v); }},
                 {"flags", read_own_flags},
                 {"optional", [&](Value v) { module.optional = v.boolean(); }},
                 {"kernels", read_kernels}});
    read_table(table, "[[module]]", keys, mistakes_);
    mistakes_.attempt([&] { check_declared_requirement(variant); });
    const bool unreadable = !has_source || module.name.empty() ||
                            (table.find("requires") != nullptr && !variant.requirement);
    if (!unreadable) add_variant(module, std::move(variant));
  }

  void add_variant(const ModuleConfig& of, VariantConfig variant) {
    const auto [known, is_new] = index_of_module_.try_emplace(of.name, config_.modules.size());
    if (is_new) config_.modules.push_back(of);
    ModuleConfig* module = &config_.modules[known->second];
    module->optional |= of.optional;
    module->variants.push_back(std::move(variant));
  }

  fs::path path_;
  bool fleet_is_given_;
  BundleConfig config_;
  std::map<std::string, size_t> index_of_module_;
  size_t missing_sources_ = 0;
  Mistakes mistakes_;
};

class ModuleNamer {
 public:
  explicit ModuleNamer(const std::vector<VariantConfig>& variants) {
    for (const VariantConfig& variant : variants)
      if (!variant.prebuilt) ++uses_of_stem_[default_module_name(variant)];
  }

  std::string name_for(const VariantConfig& variant) {
    std::string name = default_module_name(variant);
    if (variant.prebuilt) return name;
    const fs::path source = variant.source;
    const fs::path folder = source.lexically_normal().parent_path().filename();
    if (uses_of_stem_.at(name) > 1 && !folder.empty() && folder != "..")
      name = folder.string() + '_' + name;
    std::string unique = name;
    for (int& number = next_number_.try_emplace(name, 2).first->second;
         !taken_.insert(unique).second; ++number)
      unique = fmt::format("{}_{}", name, number);
    return unique;
  }

 private:
  std::map<std::string, size_t> uses_of_stem_;
  std::map<std::string, int> next_number_;
  std::set<std::string> taken_;
};

}  // namespace

bool BundleConfig::needs_toolkit() const {
  for (const ModuleConfig& module : modules)
    for (const VariantConfig& variant : module.variants)
      if (!variant.prebuilt || variant.prebuilt->has_ptx()) return true;
  return fleet.shorthand != Fleet::Shorthand::none;
}

BundleConfig read_bundle_config(const fs::path& path, std::optional<Fleet> fleet) {
  return ConfigReader(path, std::move(fleet)).read();
}

std::string as_bundle_name(std::string name) {
  std::ranges::replace_if(name, [](char c) { return !is_alphanumeric(c, "-."); }, '_');
  return name.empty() || is_digit(name[0]) ? '_' + name : name;
}

BundleConfig make_bundle_config(const std::string& name, const std::vector<std::string>& sources,
                                const std::vector<std::string>& flags, Fleet fleet) {
  BundleConfig config{.name = as_bundle_name(name),
                      .directory = fs::current_path(),
                      .fleet = std::move(fleet),
                      .flags = flags};
  Mistakes mistakes;
  toolkit::check_flags(flags, {}, mistakes);
  std::map<fs::path, std::string> seen;
  std::vector<VariantConfig> variants;
  size_t missing = 0;
  for (const std::string& source : sources) {
    VariantConfig variant{.source = source, .flags = flags};
    if (!mistakes.attempt([&] { open_source(variant, config.directory, {}, missing); })) continue;
    if (const auto [first, is_new] = seen.emplace(fs::canonical(source), source); is_new)
      variants.push_back(std::move(variant));
    else
      mistakes.add(
          {.code = code::usage,
           .problem = fmt::format("`{}` is the same source as `{}`", source, first->second),
           .helps = {"name each source once"}});
  }

  ModuleNamer namer(variants);
  std::map<std::string, size_t> positions;
  for (VariantConfig& variant : variants) {
    const std::string module = namer.name_for(variant);
    const auto [position, is_new] = positions.try_emplace(module, config.modules.size());
    if (is_new) config.modules.push_back({module});
    config.modules[position->second].variants.push_back(std::move(variant));
  }
  for (ModuleConfig& module : config.modules) finish_module(module, mistakes);
  mistakes.throw_if_any();
  return config;
}

}  // namespace cubinet::fleet
