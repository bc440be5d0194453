#include "toolkit/reserved_flags.h"

#include <fmt/core.h>

#include <algorithm>

namespace cubinet::toolkit {
namespace {

struct Reserved {
  std::string_view names;
  std::string_view effect;
  std::string_view help;
};

constexpr Reserved targets{
    "-arch --gpu-architecture -code --gpu-code -gencode --generate-code", "picks targets",
    "remove it; name GPUs in the fleet, and a source's needs with `requires`"};

constexpr Reserved compression{"-compress-mode --compress-mode -no-compress --no-compress",
                               "picks the compression",
                               "remove it; compression follows the oldest driver in the fleet"};

constexpr Reserved reserved[] = {
    targets,
    {"-c --compile -cuda --cuda -cubin --cubin -fatbin --fatbin -ptx --ptx -optix-ir --optix-ir "
     "-ltoir --ltoir -E --preprocess -M --generate-dependencies -MM "
     "--generate-nonsystem-dependencies -dw --device-w -link --link -lib --lib -run --run -shared "
     "--shared -dryrun --dryrun -clean --clean-targets -fdevice-syntax-only --fdevice-syntax-only "
     "-tile-only --tile-only -tilebc --tilebc -tilecubin --tilecubin -tilefatbin --tilefatbin "
     "-h --help -V --version",
     "picks a phase of compilation", "remove it; cubinet runs the phases"},
    {"-o --output-file -odir --output-directory -MD --generate-dependencies-with-compile -MMD "
     "--generate-nonsystem-dependencies-with-compile -MF --dependency-output -MT "
     "--dependency-target-name -MP --generate-dependency-targets -keep --keep -keep-dir --keep-dir "
     "-save-temps --save-temps",
     "picks an output", "remove it; `cubinet build` names the outputs"},
    {"-rdc --relocatable-device-code -dc --device-c -dlink --device-link -dlto --dlink-time-opt "
     "-lto --lto -gen-opt-lto --gen-opt-lto -reloc-ptx --relocatable-ptx",
     "asks for a device link, which a bundle's modules do not have",
     "remove it, and #include the device functions that the source calls"},
    compression,
    {"-concat --concat", "joins images, which a bundle keeps apart",
     "remove it; `--storage compact` also compresses targets against each other"},
    {"-optf --options-file", "hides flags from the checks and the cache",
     "list the file's flags in its place"}};

// The next argument of these is another tool's, or a value.
constexpr std::string_view forwarding =
    "-Xcompiler --compiler-options -Xlinker --linker-options -Xarchive --archive-options -Xnvlink "
    "--nvlink-options -Xfatbin -Xcudafe -Xcicc";
constexpr std::string_view to_ptxas = "-Xptxas --ptxas-options";

bool is_among(std::string_view name, std::string_view names) {
  return std::ranges::count(split(names, " "), name) != 0;
}

bool picks_ptxas_target(std::string_view options) {
  return std::ranges::any_of(split(options, ",= "), [](std::string_view word) {
    return is_among(word, "-arch --gpu-name");
  });
}

}  // namespace

bool picks_targets(std::string_view option) { return is_among(option, targets.names); }
bool picks_compression(std::string_view option) { return is_among(option, compression.names); }

void check_flags(const std::vector<std::string>& flags, const std::vector<std::string>& locations,
                 Mistakes& mistakes) {
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string location = locations.empty() ? "" : locations[i];
    std::string flag(trim(flags[i]));
    const size_t end = flag.find_first_of("= ");
    const std::string name = flag.substr(0, end);
    const bool is_rdc = is_among(name, "-rdc --relocatable-device-code");
    const bool takes_next = is_rdc || is_among(name, forwarding) || is_among(name, to_ptxas);
    if (takes_next && end == std::string::npos && i + 1 < flags.size()) flag += ' ' + flags[++i];
    if (is_rdc && flag.ends_with("false")) continue;

    const Reserved* found = std::ranges::find_if(
        reserved, [&](const Reserved& group) { return is_among(name, group.names); });
    if (is_among(name, to_ptxas) && picks_ptxas_target(flag)) found = &targets;
    if (found != std::end(reserved))
      mistakes.add({.code = Code::reserved_flag,
                    .problem = fmt::format("the flag `{}` {}", flag, found->effect),
                    .location = location,
                    .helps = {std::string(found->help)}});
  }
}

}  // namespace cubinet::toolkit
