#include "audit/read/host_needs.h"

#include <elf.h>

#include <algorithm>

#include "formats/elf_dynamic.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using namespace std::string_view_literals;

// cubinet may be installed in the environment that it checks, and must not find these signs in
// itself. So each is written with a bar in it.
std::string sign(std::string_view written) { return replace_all(std::string(written), "|", ""); }

// The static runtime states its version nowhere, and is often stripped. But it keeps the names of
// its errors and calls as strings, and each major version has added some.
constexpr std::string_view runtime_message =
    "CUDA driver version is |insufficient for CUDA runtime version\0"sv;
constexpr std::pair<int, std::string_view> first_names[] = {
    {13, "cuda|DeviceGetHostAtomicCapabilities\0"sv},
    {12, "cuda|ErrorCdpVersionMismatch\0"sv},
    {11, "cuda|ErrorUnsupportedPtxVersion\0"sv}};

int runtime_around(std::string_view data, size_t message) {
  constexpr size_t reach = size_t{4} << 20;
  const size_t start = message - std::min(message, reach);
  const std::string_view near = data.substr(start, message - start + reach);
  // A mere copy of the messages does not call the driver.
  if (!search(near, "cuDriverGetVersion\0"sv)) return 0;
  for (const auto& [major, name] : first_names)
    if (search(near, sign(name))) return major;
  return 0;
}

bool is_compiler(const CudaLibrary& library) {
  return is_one_of(library.stem, {"nvrtc", "nvjitlink", "nvvm"});
}

}  // namespace

void HostNeedsReader::read_data(std::string_view data, size_t from, size_t to) {
  for_each_match(data, from, to, sign(runtime_message), [&](size_t at) {
    if (needs_.static_runtime == 0 && tries_left_-- > 0)
      needs_.static_runtime = runtime_around(data, at);
  });
  for_each_match(data, from, to, "libnvrtc.so.", [&](size_t at) {
    const auto library = parse_cuda_library(formats::Bytes(data.substr(at, 32)).text());
    nvrtc_majors_.insert(library ? library->major : 0);
  });
  const auto notice = [&](std::string_view name, bool& seen) {
    if (!seen) for_each_match(data, from, to, sign(name), [&](size_t /*at*/) { seen = true; });
  };
  notice("nvrtc|CompileProgram\0"sv, names_nvrtc_);
  notice("nvJitLink|Complete", names_linker_);
  notice("nvptx64|-nvidia-cuda\0"sv, has_llvm_);
  notice("ptxas", names_ptxas_);
}

void HostNeedsReader::add_library(std::string_view name) {
  if (const auto library = parse_cuda_library(name))
    needs_.libraries.push_back({std::string(name), *library});
}

// Where a library has no symbol versions, as NCCL, only a symbol's name can tie it to the library.
void HostNeedsReader::add_imports(const formats::Elf& elf,
                                  const std::vector<std::string_view>& all_needed) {
  const std::vector<formats::ImportedSymbol> imports = formats::read_imports(elf);
  for (NeededLibrary& needed : needs_.libraries) {
    const std::string& stem = needed.library.stem;
    const bool has_prefix_alone = std::ranges::count_if(all_needed, [&](std::string_view name) {
                                    return contains(lowercase(name), stem);
                                  }) == 1;
    for (const formats::ImportedSymbol& symbol : imports) {
      if (symbol.library.empty() ? has_prefix_alone && symbol.name.starts_with(stem)
                                 : symbol.library == needed.name)
        needed.symbols.emplace_back(symbol.name);
    }
  }
}

HostNeeds HostNeedsReader::take(std::string_view own_name) {
  needs_.provides = parse_cuda_library(own_name);
  if (needs_.provides) needs_.soname = own_name;
  const auto links = [&](std::string_view stem) {
    return std::ranges::any_of(
        needs_.libraries, [&](const NeededLibrary& each) { return each.library.stem == stem; });
  };
  if (needs_.provides && is_compiler(*needs_.provides)) return std::move(needs_);
  if (links("nvrtc") || names_nvrtc_)
    needs_.compiler = "NVRTC";
  else if (links("nvjitlink") || names_linker_)
    needs_.compiler = "nvJitLink";
  else if (has_llvm_ && names_ptxas_ && !contains(own_name, "clang"))
    needs_.compiler = "LLVM";
  if (names_nvrtc_ && nvrtc_majors_.size() == 1) needs_.opened_nvrtc = *nvrtc_majors_.begin();
  return std::move(needs_);
}

HostNeeds HostNeedsReader::finish(const formats::Elf& elf, std::string_view file_name) {
  const formats::DynamicSection dynamic = formats::read_dynamic_section(elf);
  needs_.is_executable =
      dynamic.soname.empty() &&
      std::ranges::count(elf.segments(), uint32_t{PT_INTERP}, &formats::ElfSegment::type) != 0;
  needs_.rpath = dynamic.runpath.empty() ? dynamic.rpath : "";
  needs_.runpath = dynamic.runpath;
  for (const std::string_view name : dynamic.needed) add_library(name);
  if (!needs_.libraries.empty()) add_imports(elf, dynamic.needed);

  HostNeeds needs = take(dynamic.soname.empty() ? file_name : dynamic.soname);
  if (needs.provides) {
    for_each_export(elf, formats::Exports::all,
                    [&](std::string_view name) { needs.exports.emplace_back(name); });
    std::ranges::sort(needs.exports);
  }
  return needs;
}

HostNeeds HostNeedsReader::finish(const formats::Pe& pe, std::string_view file_name) {
  needs_.is_windows = true;
  for (const std::string_view name : pe.imported_libraries()) add_library(lowercase(name));
  return take(lowercase(file_name));
}

}  // namespace cubinet::audit
