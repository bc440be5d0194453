#include "bundle/typed/matched_kernels.h"

#include <algorithm>

#include "formats/demangle.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

using Kind = facts::Type::Kind;

// The two compilers mangle internal names differently, and some template expressions.
class KernelIndex {
 public:
  explicit KernelIndex(const facts::View& view) {
    for (const facts::Kernel& kernel : view.kernels) {
      by_signature_.emplace(formats::demangle(kernel.symbol), &kernel);
      if (!kernel.arguments.empty())
        templates_.emplace(formats::qualified_name(kernel.symbol), &kernel);
    }
  }

  const facts::Kernel* find(const Kernel& compiled) const {
    const facts::Kernel* found = nullptr;
    if (const auto same = by_signature_.find(formats::demangle(compiled.symbol));
        same != by_signature_.end())
      found = same->second;
    else if (templates_.count(compiled.name) == 1)
      found = templates_.find(compiled.name)->second;
    const auto size_of = [](const facts::Parameter& parameter) { return parameter.type.size; };
    return found && std::ranges::equal(found->parameters, compiled.parameters, {}, size_of,
                                       &Parameter::size)
               ? found
               : nullptr;
  }

 private:
  std::map<std::string, const facts::Kernel*> by_signature_;
  std::multimap<std::string, const facts::Kernel*> templates_;
};

// Members come before the whole, so that the first line to differ names the cause.
void add_layout(const std::string& name, const facts::Type& type, uint64_t start,
                const facts::View& view, std::vector<std::string>& lines) {
  if (type.kind == Kind::array) add_layout(name + "[0]", type.element[0], start, view, lines);
  std::string spelling = type.name;
  if (type.kind == Kind::defined) {
    const facts::Definition& definition = view.definitions.at(type.name);
    if (!definition.underlying.empty()) spelling += " : " + definition.underlying;
    for (const facts::Field& field : definition.fields) {
      const std::string member = field.name.empty() ? name : name + '.' + field.name;
      if (field.bit_width == 0)
        add_layout(member, field.type, start + field.bit_offset / 8, view, lines);
      else
        lines.push_back(fmt::format("{} is {} bits of `{}` at bit {}", member, field.bit_width,
                                    field.type.name, start * 8 + field.bit_offset));
    }
  }
  lines.push_back(fmt::format("{} is `{}` (offset {}, size {}, alignment {})", name, spelling,
                              start, type.size, type.alignment));
}

}  // namespace

std::string MatchedKernel::place() const {
  return fmt::format("`{}` for {}", variant->source, image->traits.target);
}

void ScannedModule::add(const Variant& variant, const std::vector<SharedView>& views) {
  for (const SharedView& shared : views) {
    const KernelIndex index(shared.view);
    for (const Image& image : variant.images) {
      if (std::ranges::count(shared.architectures, architecture_name(image.traits.target)) == 0)
        continue;
      for (const Kernel& kernel : image.kernels)
        kernels[kernel.symbol].push_back(
            {&variant, &image, &kernel, &shared.view, index.find(kernel)});
    }
  }
}

std::vector<std::string> describe_layout(const std::string& name, const facts::Type& type,
                                         const facts::View& view) {
  std::vector<std::string> lines;
  add_layout(name, type, 0, view, lines);
  return lines;
}

std::vector<std::string> describe_layout(const MatchedKernel& match) {
  std::vector<std::string> lines;
  size_t number = 0;
  for (const facts::Parameter& parameter : match.source->parameters)
    add_layout(fmt::format("parameter {}", ++number), parameter.type, 0, *match.view, lines);
  return lines;
}

std::string absolute_location(const fs::path& directory, const std::string& location) {
  return (directory / location).lexically_normal();
}

}  // namespace cubinet::bundle
