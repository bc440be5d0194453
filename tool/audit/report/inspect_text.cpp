
#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "audit/judge/wording.h"
#include "audit/read/input_diagnostics.h"
#include "audit/report/inspect.h"
#include "formats/demangle.h"
#include "util/append.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using Files = std::vector<const FoundFile*>;

constexpr size_t most_listed_files = 12;
constexpr size_t longest_name = 120;

std::string bar(uint64_t size, uint64_t largest) {
  // The other columns take about this much.
  const uint64_t width = std::clamp<size_t>(terminal_width(Stream::output), 58, 86) - 54;
  std::string text;
  for (uint64_t i = 0; i < std::max<uint64_t>(1, size * width / std::max<uint64_t>(largest, 1));
       ++i)
    text += "█";
  return text;
}

std::string list_of(const std::set<Version>& versions) {
  const auto names = transformed(versions, [](Version version) { return to_string(version); });
  return names.empty() ? "none" : join(names, ", ");
}

std::string counts_of(const std::map<std::string_view, size_t>& counts) {
  if (counts.size() == 1) return printable(counts.begin()->first);
  const auto counted = [](auto& entry) {
    return fmt::format("{} ({})", entry.first, entry.second);
  };
  return printable(list_in_words(transformed(counts, counted), 6));
}

std::string heading(const Files& files, bool colour) {
  uint64_t size = 0;
  for (const FoundFile* file : files) size += file->size;
  if (files.size() != 1)
    return paint(count_of(files.size(), "file") + " with CUDA code", Style::strong, colour) + ", " +
           format_bytes(size) + '\n';
  const FoundFile& file = *files[0];
  return fmt::format("{}: {}{}, {}\n", paint(printable(file.path()), Style::strong, colour),
                     file.machine.empty() ? "" : file.machine + " ", file.kind, format_bytes(size));
}

std::string_view compression_name(const FoundModule& module, const FoundImage& image) {
  if (module.is_compact()) return "compact";
  return image.stored_with_others ? "concatenated" : to_string(image.traits.compression);
}

std::string facts(const Files& files, const std::vector<TargetTotal>& totals) {
  size_t modules = 0;
  std::set<Version> ptx;
  std::set<Version> toolkits;
  std::map<std::string_view, size_t> compressions;
  std::map<std::string_view, size_t> sections;
  for (const FoundFile* file : files) {
    modules += file->modules.size();
    for (const FoundModule& module : file->modules) {
      if (!module.section.empty()) ++sections[module.section];
      for (const FoundImage& image : module.images) {
        ++compressions[compression_name(module, image)];
        if (image.is(ImageKind::ptx)) ptx.insert(image.traits.ptx);
        if (image.traits.toolkit.known()) toolkits.insert(image.traits.toolkit);
      }
    }
  }
  TargetTotal all;
  for (const TargetTotal& total : totals)
    all = {"", all.images + total.images, all.stored_size + total.stored_size,
           all.expanded_size + total.expanded_size, std::max(all.least_cuda, total.least_cuda)};

  std::string text;
  const auto add = [&](std::string_view label, const std::string& value) {
    text += fmt::format("  {:<14}{}\n", label, value);
  };
  add("device code", fmt::format("{} in {}, {}", count_of(all.images, "image"),
                                 count_of(modules, "module"), format_bytes(all.stored_size)));
  if (!sections.empty()) add("sections", counts_of(sections));
  if (!toolkits.empty()) add("toolkit", list_of(toolkits));
  add("PTX version", list_of(ptx));
  if (!compressions.empty()) add("compression", counts_of(compressions));
  if (all.least_cuda.known())
    add("least driver", describe_driver_for(all.least_cuda) + ", to use every image");
  return text;
}

std::string target_table(const std::vector<TargetTotal>& totals, bool colour) {
  Table table({"target", "images", "driver", "expanded", "stored", ""}, {1, 2, 3, 4});
  uint64_t largest = 0;
  for (const TargetTotal& total : totals) largest = std::max(largest, total.stored_size);
  for (const TargetTotal& total : totals)
    table.add({total.name, std::to_string(total.images),
               total.least_cuda.known() ? driver_name(total.least_cuda) : "-",
               format_bytes(total.expanded_size), format_bytes(total.stored_size),
               bar(total.stored_size, largest)});
  return table.render(colour);
}

std::string file_table(const Inventory& inventory, Files files, size_t limit, bool colour) {
  const std::vector<std::string> names = short_names(inventory);
  std::ranges::stable_sort(files, std::greater(), &FoundFile::device_code_size);
  Table table({"file", "modules", "stored", "targets"}, {1, 2});
  for (const FoundFile* file : std::span(files).first(std::min(limit, files.size()))) {
    std::vector<std::string> targets;
    for (const TargetTotal& total : totals_by_target({file}))
      if (!total.name.starts_with('('))
        targets.push_back(total.name.starts_with("sm_") ? total.name.substr(3) : total.name);
    table.add({names[file - inventory.files.data()], std::to_string(file->modules.size()),
               format_bytes(file->device_code_size()), join(targets, " ")});
  }
  return table.render(colour) +
         (files.size() > limit ? fmt::format("({} more; see --modules)\n", files.size() - limit)
                               : "");
}

std::string module_label(const FoundModule& module) {
  std::vector<std::string> parts;
  for (const std::string& part : {module.member, module.name, module.section})
    if (!part.empty()) parts.push_back(part);
  parts.push_back(fmt::format("at {:#x}", module.offset));
  return join(parts, " ");
}

std::string module_table(const FoundFile& file, bool colour) {
  Table table({"module", "stored", "images"}, {1});
  for (const FoundModule& module : file.modules) {
    const auto images = transformed(module.images, [](const FoundImage& image) {
      return image.known_kind ? to_string(image.traits.target) : "(unknown)";
    });
    table.add({module_label(module), format_bytes(module.stored_size()), join(images, " ")});
  }
  return table.render(colour);
}

std::vector<Table::Cell> kernel_row(const FoundImage& image, const KernelCopy& copy,
                                    const std::string& name) {
  std::vector<Table::Cell> row{to_string(image.traits.target), format_bytes(copy.size)};
  if (!image.resources.contains(copy.kernel)) {
    row.resize(6, "-");
  } else {
    const Kernel& kernel = image.resources.at(copy.kernel);
    for (const uint32_t number : {kernel.registers, kernel.shared_memory, kernel.stack})
      row.emplace_back(std::to_string(number));
    row.emplace_back(kernel.max_threads == 0 ? "-" : std::to_string(kernel.max_threads));
  }
  row.emplace_back(copy.body < Body::unclear ? to_string(copy.body) : "", Style::doubtful);
  row.emplace_back(name);
  return row;
}

std::string kernel_tables(const FoundFile& file, const InspectOptions& options, bool colour) {
  std::string text;
  for (const FoundModule& module : file.modules) {
    Table table({"target", "code", "registers", "shared", "stack", "threads", "body", "kernel"},
                {1, 2, 3, 4, 5});
    bool any = false;
    for (uint32_t kernel = 0; kernel < module.kernels.size(); ++kernel) {
      if (!is_wanted(module.kernels[kernel].symbol, options)) continue;
      any = true;
      std::string name = formats::demangle(module.kernels[kernel].symbol);
      if (name.starts_with("_Z")) name = formats::brief_name(name) + " " + name;
      for (const FoundImage& image : module.images)
        for (const KernelCopy& copy :
             std::ranges::equal_range(image.kernels, kernel, {}, &KernelCopy::kernel))
          table.add(kernel_row(image, copy, std::exchange(name, "")));
    }
    if (any)
      text += fmt::format("\n{}: {}\n{}", printable(file.base_name()),
                          printable(module_label(module)), table.render(colour));
  }
  return text;
}

std::string largest_table(const Inventory& inventory, const InspectOptions& options, bool colour) {
  Table table({"code", "copies", "file", "largest kernels"}, {0, 1});
  for (const KernelTotal& total : largest_kernels(inventory, options)) {
    std::string name = formats::qualified_name(total.symbol);
    if (name.starts_with("_Z")) name = formats::brief_name(total.symbol);
    if (name.size() > longest_name) name = name.substr(0, longest_name) + "...";
    table.add(
        {format_bytes(total.size), std::to_string(total.copies), total.file->base_name(), name});
  }
  return table.render(colour);
}

}  // namespace

std::string inspect_text(const Inventory& inventory, const InspectOptions& options, bool colour) {
  Files files = all_files(inventory);
  std::erase_if(files, [](const FoundFile* file) { return file->modules.empty(); });
  if (files.empty()) return {};
  const std::vector<TargetTotal> totals = totals_by_target(files);
  std::string text =
      heading(files, colour) + facts(files, totals) + '\n' + target_table(totals, colour);
  if (files.size() > 1)
    text += '\n' + file_table(inventory, files, options.modules ? files.size() : most_listed_files,
                              colour);
  for (const FoundFile* file : files) {
    if (options.modules)
      text +=
          '\n' + (files.size() > 1 ? heading({file}, colour) : "") + module_table(*file, colour);
    if (options.kernels) text += kernel_tables(*file, options, colour);
  }
  if (options.largest != 0) text += '\n' + largest_table(inventory, options, colour);
  return text;
}

}  // namespace cubinet::audit
