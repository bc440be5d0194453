#include "audit/read/inventory.h"

#include <algorithm>
#include <map>
#include <set>

#include "audit/codes.h"
#include "core/gpu.h"
#include "formats/codes.h"
#include "formats/demangle.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

int newest_sm_named(std::string_view symbol) {
  int newest = 0;
  const std::string folded = lowercase(symbol);
  for (size_t at = 0; (at = folded.find("sm", at)) != std::string::npos && at + 4 <= symbol.size();
       ++at) {
    // In a symbol, the next name's length can follow at once.
    const size_t start = at + (symbol[at + 2] == '_' ? 3 : 2);
    const std::string_view digits = symbol.substr(start, symbol[start] == '1' ? 3 : 2);
    if (digits.find_first_not_of("0123456789") != std::string_view::npos) continue;
    if (const int sm = std::stoi(std::string(digits)); find_generation(sm))
      newest = std::max(newest, sm);
  }
  return newest;
}

}  // namespace

FoundKernel::FoundKernel(std::string_view kernel_symbol)
    : symbol(kernel_symbol),
      family(formats::brief_name(symbol)),
      named_sm(newest_sm_named(symbol)),
      is_template(family.ends_with('>')) {
  family.erase(std::min(family.find_first_of("0123456789"), family.size()));
}

Body FoundImage::body_of(uint32_t kernel) const {
  const auto found = std::ranges::lower_bound(kernels, kernel, {}, &KernelCopy::kernel);
  return found != kernels.end() && found->kernel == kernel ? found->body : Body::absent;
}

std::string_view FoundImage::kind_name() const {
  return known_kind ? to_string(traits.target.kind) : "unknown";
}

uint64_t FoundModule::stored_size() const {
  uint64_t size = 0;
  for (const FoundImage& image : images) size += image.stored_size;
  return size;
}

bool FoundModule::is_compact() const {
  return manifest && std::ranges::any_of(images_of(*manifest), [](const Image* image) {
           return image->expansion.has_value();
         });
}

std::vector<std::string> FoundModule::target_names() const {
  std::set<Target> targets;
  for (const FoundImage& image : images)
    if (image.known_kind) targets.insert(image.traits.target);
  return transformed(targets, [](const Target& target) { return to_string(target); });
}

bool FoundModule::lacks_kernels() const {
  return kernels.empty() && std::ranges::any_of(images, &FoundImage::opened);
}

std::string_view to_string(FileKind kind) {
  constexpr std::string_view names[] = {"program or library",
                                        "object",
                                        "static archive",
                                        "fatbin",
                                        "cubin",
                                        "PTX",
                                        "Tile IR",
                                        "bundle",
                                        "data",
                                        "container image"};
  return names[static_cast<size_t>(kind)];
}

std::string FoundFile::path() const { return join(trail, "!"); }

std::string FoundFile::base_name() const {
  return trail.back().substr(trail.back().rfind('/') + 1);
}

uint64_t FoundFile::device_code_size() const {
  uint64_t total = 0;
  for (const FoundModule& module : modules) total += module.stored_size();
  return total;
}

bool FoundFile::may_have_kernels() const {
  return !flaws.empty() || !std::ranges::all_of(modules, &FoundModule::lacks_kernels);
}

bool is_fatal(Code code) {
  return code == code::damaged_input || code == code::cannot_read ||
         code == code::input_too_large || code == code::partial_bundle;
}

bool Inventory::has_fatal_flaw() const {
  return std::ranges::any_of(files, [](const FoundFile& file) {
    return std::ranges::any_of(file.flaws, &Flaw::is_fatal);
  });
}

bool Inventory::may_have_device_code() const {
  return std::ranges::any_of(files, &FoundFile::may_have_device_code);
}

bool Inventory::is_environment() const {
  return std::ranges::any_of(files, &FoundFile::is_third_party);
}

std::vector<const FoundFile*> all_files(const Inventory& inventory) {
  return transformed(inventory.files, [](const FoundFile& file) { return &file; });
}

std::vector<TargetTotal> totals_by_target(const std::vector<const FoundFile*>& files) {
  // Link input and unknown kinds come last, each in one row: neither is coverage.
  enum class Group { loadable, link_input, unknown };
  std::map<std::pair<Group, Target>, TargetTotal> totals;
  const auto add = [&](const FoundModule& module, const FoundImage& image) {
    Group group = module.link_input ? Group::link_input : Group::loadable;
    if (!image.known_kind) group = Group::unknown;
    TargetTotal& total = totals[{group, group == Group::loadable ? image.traits.target : Target()}];
    ++total.images;
    total.stored_size += image.stored_size;
    total.expanded_size += image.expanded_size;
    if (group == Group::loadable && !image.is(ImageKind::lto))
      total.least_cuda = std::max(total.least_cuda, least_cuda(image.traits));
  };
  for (const FoundFile* file : files)
    for (const FoundModule& module : file->modules)
      for (const FoundImage& image : module.images) add(module, image);

  std::vector<TargetTotal> sorted;
  for (auto& [key, total] : totals) {
    total.name = key.first == Group::unknown ? "(unknown)" : "(link input)";
    if (key.first == Group::loadable) total.name = to_string(key.second);
    sorted.push_back(std::move(total));
  }
  return sorted;
}

}  // namespace cubinet::audit
