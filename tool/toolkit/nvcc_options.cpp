#include "toolkit/nvcc_options.h"

#include "util/text.h"

namespace cubinet::toolkit {
namespace table {

using enum Arity;
using enum OptionKind;

constexpr NvccOption rows[] = {
    // Phases.
    {"--compile", "-c", flag, phase, Picks::phase, ".o"},
    {"--device-c", "-dc", flag, phase, Picks::device_link, ".o"},
    {"--device-w", "-dw", flag, phase, Picks::phase, ".o"},
    {"--fatbin", "-fatbin", flag, phase, Picks::phase, ".fatbin"},
    {"--cubin", "-cubin", flag, phase, Picks::phase, ".cubin"},
    {"--ptx", "-ptx", flag, phase, Picks::phase, ".ptx"},
    {"--tilebc", "-tilebc", flag, phase, Picks::phase, ".tilebc"},
    {"--tilecubin", "-tilecubin", flag, phase, Picks::phase, ".tile.cubin"},
    {"--tilefatbin", "-tilefatbin", flag, phase, Picks::phase, ".tile.fatbin"},
    {"--cuda", "-cuda", flag, uncached, Picks::phase},
    {"--optix-ir", "-optix-ir", flag, uncached, Picks::phase},
    {"--ltoir", "-ltoir", flag, uncached, Picks::phase},
    {"--preprocess", "-E", flag, uncached, Picks::phase},
    {"--generate-dependencies", "-M", flag, uncached, Picks::phase},
    {"--generate-nonsystem-dependencies", "-MM", flag, uncached, Picks::phase},
    {"--device-link", "-dlink", flag, uncached, Picks::device_link},
    {"--link", "-link", flag, link, Picks::phase},
    {"--lib", "-lib", flag, uncached, Picks::phase},
    {"--run", "-run", flag, uncached, Picks::phase},
    {"--dryrun", "-dryrun", flag, uncached, Picks::phase},
    {"--clean-targets", "-clean", flag, uncached, Picks::phase},
    {"--fdevice-syntax-only", "-fdevice-syntax-only", flag, uncached, Picks::phase},
    {"--help", "-h", flag, uncached, Picks::phase},
    {"--version", "-V", flag, uncached, Picks::phase},
    {"--shared", "-shared", flag, setting, Picks::phase},
    {"--tile-only", "-tile-only", flag, setting, Picks::phase},

    // Outputs.
    {"--output-file", "-o", valued, output, Picks::output},
    {"--generate-dependencies-with-compile", "-MD", flag, depfile, Picks::output},
    {"--generate-nonsystem-dependencies-with-compile", "-MMD", flag, depfile_without_system,
     Picks::output},
    {"--dependency-output", "-MF", valued, depfile_path, Picks::output},
    {"--dependency-target-name", "-MT", valued, depfile_target, Picks::output},
    {"--generate-dependency-targets", "-MP", flag, depfile_phony_targets, Picks::output},
    {"--output-directory", "-odir", valued, uncached, Picks::output},
    {"--keep", "-keep", flag, uncached, Picks::output},
    {"--keep-dir", "-keep-dir", valued, uncached, Picks::output},
    {"--save-temps", "-save-temps", flag, uncached, Picks::output},
    {"--fdevice-time-trace", "-fdevice-time-trace", valued, uncached},
    {"--fdevice-time-trace-granularity", "-fdevice-time-trace-granularity", valued, uncached},

    // Targets, and how their code is linked and packed.
    {"--gpu-architecture", "-arch", valued, gpu_architecture, Picks::targets},
    {"--gpu-code", "-code", valued, gpu_code, Picks::targets},
    {"--generate-code", "-gencode", valued, generate_code, Picks::targets},
    {"--relocatable-device-code", "-rdc", valued, relocatable, Picks::device_link},
    {"--dlink-time-opt", "-dlto", flag, link_time_optimisation, Picks::device_link},
    {"--lto", "-lto", flag, link_time_optimisation, Picks::device_link},
    {"--gen-opt-lto", "-gen-opt-lto", flag, setting, Picks::device_link},
    {"--relocatable-ptx", "-reloc-ptx", flag, setting, Picks::device_link},
    {"--compress-mode", "-compress-mode", valued, setting, Picks::compression},
    {"--no-compress", "-no-compress", flag, setting, Picks::compression},
    {"--concat", "-concat", flag, setting, Picks::joining},
    {"--extensible-whole-program", "-ewp", flag, setting},
    {"--no-device-link", "-nodlink", flag, setting},
    {"--prune", "-prune", flag, setting},

    // nvcc itself, and the tools that it runs.
    {"--options-file", "-optf", valued, response_file, Picks::more_flags},
    {"--threads", "-t", numbered, threads},
    {"--compiler-bindir", "-ccbin", valued, host_compiler},
    {"--forward-unknown-to-host-compiler", "-forward-unknown-to-host-compiler", flag,
     forwards_unknown},
    {"--forward-unknown-opts", "-forward-unknown-opts", flag, forwards_unknown},
    {"--forward-unknown-to-host-linker", "-forward-unknown-to-host-linker", flag, setting},
    {"--allow-unsupported-compiler", "-allow-unsupported-compiler", flag, setting},
    {"--objdir-as-tempdir", "-objtemp", flag, setting},
    {"--jobserver", "-jobserver", flag, setting},
    {"--target-directory", "-target-dir", valued, setting},
    {"--ptxas-options", "-Xptxas", valued, ptxas_options},
    {"--compiler-options", "-Xcompiler", valued, setting},
    {"--cudafe-options", "-Xcudafe", valued, setting},
    {"--cicc-options", "-Xcicc", valued, setting},
    {"--tileiras-options", "-Xtileiras", valued, setting},
    {"--fatbin-options", "-Xfatbin", valued, setting},
    {"--nvlink-options", "-Xnvlink", valued, setting},
    {"--linker-options", "-Xlinker", valued, setting},
    {"--archive-options", "-Xarchive", valued, setting},
    {"--archiver-binary", "-arbin", valued, uncached},
    {"--host-linker-script", "-hls", optional, uncached},
    {"--libdevice-directory", "-ldir", valued, uncached},
    {"--run-args", "-run-args", valued, uncached},
    {"--verbose", "-v", flag, uncached},
    {"--library", "-l", glued, setting},
    {"--library-path", "-L", glued, setting},
    {"--cudart", "-cudart", valued, setting},
    {"--cudadevrt", "-cudadevrt", valued, setting},

    // The preprocessor and the language.
    {"--define-macro", "-D", glued, macro},
    {"--undefine-macro", "-U", glued, macro},
    {"--include-path", "-I", glued, include_folder},
    {"--system-include", "-isystem", valued, include_folder},
    {"--pre-include", "-include", valued, forced_include},
    {"--x", "-x", valued, language},
    {"--std", "-std", valued, setting},
    {"--stdlib", "-stdlib", valued, setting},
    {"--machine", "-m", valued, setting},
    {"--m64", "-m64", flag, setting},
    {"--utf-8", "-utf-8", flag, setting},
    {"--no-exceptions", "-noeh", flag, setting},
    {"--no-align-double", "--no-align-double", flag, setting},
    {"--no-host-device-initializer-list", "-nohdinitlist", flag, setting},
    {"--no-host-device-move-forward", "-nohdmoveforward", flag, setting},
    {"--expt-relaxed-constexpr", "-expt-relaxed-constexpr", flag, setting},
    {"--extended-lambda", "-extended-lambda", flag, setting},
    {"--expt-extended-lambda", "-expt-extended-lambda", flag, setting},
    {"--ftemplate-depth", "-ftemplate-depth", valued, setting},
    {"--default-stream", "-default-stream", valued, setting},
    {"--static-global-template-stub", "-static-global-template-stub", valued, setting},
    {"--device-entity-has-hidden-visibility", "-device-entity-has-hidden-visibility", valued,
     setting},
    {"--enable-tile", "-enable-tile", flag, setting},
    {"--simt-only", "-simt-only", flag, setting},
    {"--tile-preview", "-tile-preview", valued, setting},
    {"--safety-compatibility", "-safety-compat", flag, setting},

    // Code generation.
    {"--optimize", "-O", glued, setting},
    {"--Ofast-compile", "-Ofc", optional, setting},
    {"--dopt", "-dopt", valued, setting},
    {"--debug", "-g", flag, setting},
    {"--device-debug", "-G", flag, setting},
    {"--generate-line-info", "-lineinfo", flag, setting},
    {"--profile", "-pg", flag, setting},
    {"--split-compile", "-split-compile", valued, setting},
    {"--split-compile-extended", "-split-compile-extended", valued, setting},
    {"--entries", "-e", valued, setting},
    {"--maxrregcount", "-maxrregcount", valued, setting},
    {"--use_fast_math", "-use_fast_math", flag, setting},
    {"--ftz", "-ftz", valued, setting},
    {"--prec-div", "-prec-div", valued, setting},
    {"--prec-sqrt", "-prec-sqrt", valued, setting},
    {"--fmad", "-fmad", valued, setting},
    {"--extra-device-vectorization", "-extra-device-vectorization", flag, setting},
    {"--keep-device-functions", "-keep-device-functions", flag, setting},
    {"--restrict", "-restrict", flag, setting},
    {"--jump-table-density", "-jtd", valued, setting},
    {"--device-stack-protector", "-device-stack-protector", valued, setting},
    {"--fdevice-sanitize", "-fdevice-sanitize", valued, setting},
    {"--frandom-seed", "-frandom-seed", valued, setting},
    {"--compile-as-tools-patch", "-astoolspatch", flag, setting},
    {"--skip-ptx-semantics-check", "-skip-ptx-semantics-check", flag, setting},

    // Messages.
    {"--disable-warnings", "-w", flag, setting},
    {"--Werror", "-Werror", valued, setting},
    {"--Wreorder", "-Wreorder", flag, setting},
    {"--Wconversion", "-Wconversion", flag, setting},
    {"--Wdefault-stream-launch", "-Wdefault-stream-launch", flag, setting},
    {"--Wmissing-launch-bounds", "-Wmissing-launch-bounds", flag, setting},
    {"--Wext-lambda-captures-this", "-Wext-lambda-captures-this", flag, setting},
    {"--Wno-deprecated-declarations", "-Wno-deprecated-declarations", flag, setting},
    {"--Wno-deprecated-gpu-targets", "-Wno-deprecated-gpu-targets", flag, setting},
    {"--diag-error", "-diag-error", valued, setting},
    {"--diag-warn", "-diag-warn", valued, setting},
    {"--diag-suppress", "-diag-suppress", valued, setting},
    {"--display-error-number", "-err-no", flag, setting},
    {"--no-display-error-number", "-no-err-no", flag, setting},
    {"--brief-diagnostics", "-brief-diag", valued, setting},
    {"--fmax-errors", "-fmax-errors", valued, setting},
    {"--ftemplate-backtrace-limit", "-ftemplate-backtrace-limit", valued, setting},
    {"--optimization-info", "-opt-info", valued, setting},
    {"--resource-usage", "-res-usage", flag, setting},
};

}  // namespace table
namespace {

// `-DNAME=1` or `-t4`, which is not `-time`.
bool has_glued_value(std::string_view word) {
  const Arity arity = find_nvcc_option(word.substr(0, 2)).arity;
  return arity == Arity::glued || (arity == Arity::numbered && whole_number(word.substr(2)));
}

// The argument that starts at the first of these words.
NvccArgument first_nvcc_argument(std::span<const std::string> words) {
  const std::string& word = words[0];
  if (!word.starts_with('-') || word == "-") return {{.kind = OptionKind::input}, "", word, {word}};

  const std::string name = word.substr(0, word.find('='));
  const NvccOption option = find_nvcc_option(name);
  if (option.arity == Arity::flag) {
    if (option.kind != OptionKind::unknown && name == word) return {option, name, "", {word}};
    if (!has_glued_value(word)) return {{}, name, "", {word}};
    return {find_nvcc_option(word.substr(0, 2)), word.substr(0, 2), word.substr(2), {word}};
  }
  if (name != word) return {option, name, word.substr(name.size() + 1), {word}};
  const bool operand_follows = words.size() > 1 && !words[1].starts_with('-');
  if (option.arity == Arity::optional && !operand_follows) return {option, name, "", {word}};
  if (words.size() == 1) return {option, name, "", {word}, /*lacks_value=*/true};
  return {option, name, words[1], {word, words[1]}};
}

}  // namespace

std::span<const NvccOption> nvcc_options() { return table::rows; }

NvccOption find_nvcc_option(std::string_view name) {
  for (const NvccOption& option : table::rows)
    if (name == option.short_name || name == option.long_name) return option;
  return {};
}

std::vector<std::string_view> NvccArgument::values() const { return split(value, ","); }

std::vector<NvccArgument> parse_nvcc_arguments(const Arguments& arguments) {
  std::vector<NvccArgument> parsed;
  for (size_t i = 0; i < arguments.size(); i += parsed.back().words.size())
    parsed.push_back(first_nvcc_argument(std::span(arguments).subspan(i)));
  return parsed;
}

}  // namespace cubinet::toolkit
