#include "toolkit/command.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "toolkit/host_flags.h"
#include "toolkit/shell_words.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

// Options whose whole effect shows in nvcc's plan, and that write no file of their own.
constexpr std::string_view switches =
    " --allow-unsupported-compiler -allow-unsupported-compiler --profile -pg --debug -g"
    " --device-debug -G --generate-line-info -lineinfo --dlink-time-opt -dlto --lto -lto"
    " --gen-opt-lto -gen-opt-lto --no-exceptions -noeh --shared -shared --m64 -m64"
    " --no-host-device-initializer-list -nohdinitlist --no-host-device-move-forward"
    " -nohdmoveforward --expt-relaxed-constexpr -expt-relaxed-constexpr --extended-lambda"
    " -extended-lambda --expt-extended-lambda -expt-extended-lambda"
    " --forward-unknown-to-host-compiler -forward-unknown-to-host-compiler"
    " --forward-unknown-to-host-linker -forward-unknown-to-host-linker --forward-unknown-opts"
    " -forward-unknown-opts --use_fast_math -use_fast_math --extra-device-vectorization"
    " -extra-device-vectorization --disable-warnings -w --keep-device-functions"
    " -keep-device-functions --restrict -restrict --Wreorder --Wdefault-stream-launch"
    " --Wmissing-launch-bounds --Wext-lambda-captures-this --Wno-deprecated-declarations"
    " --Wno-deprecated-gpu-targets --resource-usage -res-usage --extensible-whole-program -ewp"
    " --no-compress -no-compress --display-error-number -err-no --no-display-error-number"
    " -no-err-no --relocatable-ptx -reloc-ptx --no-align-double --objdir-as-tempdir -objtemp"
    " --enable-tile -enable-tile --tile-only -tile-only --simt-only -simt-only --concat -concat"
    " --Wconversion --prune -prune --no-device-link -nodlink --skip-ptx-semantics-check"
    " -skip-ptx-semantics-check --utf-8 -utf-8 --safety-compatibility -safety-compat"
    " --compile-as-tools-patch -astoolspatch --jobserver -jobserver ";

constexpr std::string_view valued_options =
    " --pre-include -include --library -l --define-macro -D --undefine-macro -U --include-path -I"
    " --system-include -isystem --library-path -L --cudart -cudart --cudadevrt -cudadevrt"
    " --target-directory -target-dir --optimization-info -opt-info --optimize -O --Ofast-compile"
    " -Ofc --dopt -dopt --ftemplate-backtrace-limit -ftemplate-backtrace-limit --ftemplate-depth"
    " -ftemplate-depth --x -x --std -std --machine --compiler-options -Xcompiler --linker-options"
    " -Xlinker --ptxas-options -Xptxas --nvlink-options -Xnvlink -Xcudafe --cudafe-options -Xfatbin"
    " --fatbin-options -Xcicc --static-global-template-stub -static-global-template-stub"
    " --device-entity-has-hidden-visibility -device-entity-has-hidden-visibility --split-compile"
    " -split-compile --gpu-architecture -arch --gpu-code -code --generate-code -gencode"
    " --relocatable-device-code -rdc --entries -e --maxrregcount -maxrregcount --ftz -ftz"
    " --prec-div -prec-div --prec-sqrt -prec-sqrt --fmad -fmad --default-stream -default-stream"
    " --Werror -Werror --diag-error -diag-error --diag-suppress -diag-suppress --diag-warn"
    " -diag-warn --brief-diagnostics -brief-diag --jump-table-density -jtd"
    " --device-stack-protector -device-stack-protector --compress-mode -compress-mode"
    " --frandom-seed -frandom-seed --tile-preview -tile-preview --tileiras-options -Xtileiras"
    " --stdlib -stdlib --fmax-errors -fmax-errors --split-compile-extended"
    " -split-compile-extended --fdevice-sanitize -fdevice-sanitize ";

// Options that this file acts on.
constexpr std::string_view output_option = " --output-file -o ";
constexpr std::string_view depfile_option = " --dependency-output -MF ";
constexpr std::string_view depfile_target_option = " --dependency-target-name -MT ";
constexpr std::string_view threads_option = " --threads -t ";
constexpr std::string_view response_file_option = " --options-file -optf ";
constexpr std::string_view host_compiler_option = " --compiler-bindir -ccbin ";

struct Phase {
  std::string_view names;
  std::string_view extension;
};
constexpr Phase phases[] = {{" --compile -c --device-c -dc --device-w -dw ", ".o"},
                            {" --fatbin -fatbin ", ".fatbin"},
                            {" --cubin -cubin ", ".cubin"},
                            {" --ptx -ptx ", ".ptx"},
                            {" --tilebc -tilebc ", ".tilebc"},
                            {" --tilecubin -tilecubin ", ".tile.cubin"},
                            {" --tilefatbin -tilefatbin ", ".tile.fatbin"}};

bool takes_value(std::string_view name) {
  return std::ranges::any_of(
      std::array{valued_options, output_option, depfile_option, depfile_target_option,
                 threads_option, response_file_option, host_compiler_option},
      [&](std::string_view list) { return is_in(list, name); });
}

struct Given {
  std::string name;
  std::string value;
  size_t words = 1;
};

// nvcc takes `-name value`, `-name=value` and, for a few letters, `-Xvalue`.
Given option_at(const Arguments& arguments, size_t index) {
  const std::string& word = arguments[index];
  if (takes_value(word)) {
    if (index + 1 == arguments.size()) throw NotUnderstood("an option without its value");
    return {word, arguments[index + 1], 2};
  }
  const size_t equals = word.find('=');
  if (equals != std::string::npos && takes_value(word.substr(0, equals)))
    return {word.substr(0, equals), word.substr(equals + 1)};
  const bool is_thread_count =
      word.starts_with("-t") && word.find_first_not_of("0123456789", 2) == std::string::npos;
  if (is_thread_count || (word.size() > 2 && is_in(" -D -U -I -L -O ", word.substr(0, 2))))
    return {word.substr(0, 2), word.substr(2)};
  return {word};
}

Arguments split_option_text(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return split_shell_words(text, /*literal=*/true);
}

bool is_read_by_compilers(std::string_view name) {
  constexpr std::string_view names =
      " INCLUDES SYSTEM_INCLUDES CICC_PATH compiler-bindir CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH"
      " COMPILER_PATH BINUTILS_ROOT G++_ROOT SOURCE_DATE_EPOCH CCC_OVERRIDE_OPTIONS LD_PRELOAD"
      " LLVM_OVERRIDE_PRODUCER LANG LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES NOCOLOR ";
  constexpr std::string_view prefixes[] = {"NVCC_",   "NVVM",       "LIBNVVM", "NV_NVVM",
                                           "CUDAFE_", "PTXAS_",     "OCG_",    "LLVMC_",
                                           "EDG_",    "FINALIZER_", "GCC_"};
  return is_in(names, name) ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

std::vector<std::string> compiler_variables(const Environment& added) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (is_read_by_compilers(name) && !added.contains(std::string(name)))
      variables.emplace_back(text);
  }
  for (const auto& [name, value] : added)
    if (is_read_by_compilers(name)) variables.push_back(name + '=' + value);
  std::ranges::sort(variables);
  return variables;
}

// The first processor's model and features.
std::string cpu_description() {
  std::ifstream file("/proc/cpuinfo");
  std::string description;
  for (std::string line; std::getline(file, line) && !line.empty();)
    if (!contains(line, "MHz") && !contains(lowercase(line), "bogomips")) description += line;
  return description;
}

class CommandReader {
 public:
  CommandReader(const fs::path& directory, const Environment& added)
      : directory_(directory), added_(added) {}

  NvccCommand read(const Arguments& arguments) {
    command_.host_compiler = variable_of("NVCC_CCBIN", added_).value_or("");
    read_indirect(variable_of("NVCC_PREPEND_FLAGS", added_).value_or(""), 1);
    read_all(arguments, 0);
    read_indirect(variable_of("NVCC_APPEND_FLAGS", added_).value_or(""), 1);
    if (extension_.empty()) throw NotUnderstood("not a compile-only command");
    if (command_.source.empty()) throw NotUnderstood("no input file");
    if (is_stream(directory_ / command_.source)) throw NotUnderstood("input from a stream");

    const auto output_or_source_as = [&](std::string_view extension) -> std::string {
      if (!command_.output.empty()) return command_.output;
      return fs::path(command_.source).filename().replace_extension(extension);
    };
    // nvcc names an object here, whatever the phase.
    if (depfile_.target.empty()) depfile_.target = output_or_source_as(".o");
    command_.output = output_or_source_as(extension_);
    command_.makes_object = extension_ == ".o";
    if (command_.output == "-" || depfile_.path == "-") throw NotUnderstood("output to a stream");
    if (wants_depfile_) {
      if (depfile_.path.empty()) depfile_.path = fs::path(command_.output).replace_extension(".d");
      command_.depfile = depfile_;
    }
    for (const std::string& variable : compiler_variables(added_))
      (variable.starts_with("NVCC_") ? command_.settings : command_.surroundings)
          .push_back(variable);
    if (std::ranges::any_of(command_.settings,
                            [](auto& text) { return contains(text, "=native"); }))
      command_.surroundings.push_back(cpu_description());
    return std::move(command_);
  }

 private:
  void read_indirect(const std::string& text, int depth) {
    constexpr int deepest = 15;
    if (depth > deepest) throw NotUnderstood("response files nested too deeply");
    command_.settings.push_back(text);
    read_all(split_option_text(text), depth);
  }

  void read_all(const Arguments& arguments, int depth) {
    for (size_t index = 0; index < arguments.size();) {
      const Given option = option_at(arguments, index);
      const auto first = arguments.begin() + static_cast<ptrdiff_t>(index);
      const auto last = first + static_cast<ptrdiff_t>(option.words);
      index += option.words;
      const bool is_output = read_output(option, depth);
      if (is_in(threads_option, option.name)) continue;
      if (!is_output) read_setting(option, depth);
      if (depth > 0) continue;
      command_.arguments.insert(command_.arguments.end(), first, last);
      if (!is_output) command_.settings.insert(command_.settings.end(), first, last);
    }
  }

  bool read_output(const Given& option, int depth) {
    std::string* name = nullptr;
    if (is_in(output_option, option.name)) name = &command_.output;
    if (is_in(depfile_option, option.name)) name = &depfile_.path;
    if (is_in(depfile_target_option, option.name)) name = &depfile_.target;
    if (!name) return false;
    if (!name->empty() || option.value.empty()) throw NotUnderstood("an output named twice");
    // The plan confirms the other two, but never shows the depfile's target.
    if (depth > 0 && name == &depfile_.target) throw NotUnderstood("-MT in a response file");
    *name = option.value;
    return true;
  }

  void read_setting(const Given& option, int depth) {
    const std::string& name = option.name;
    const auto phase = std::ranges::find_if(phases, [&](Phase p) { return is_in(p.names, name); });
    if (phase != std::end(phases)) {
      extension_ = phase->extension;
    } else if (is_in(" -MD --generate-dependencies-with-compile ", name)) {
      wants_depfile_ = true;
    } else if (is_in(" -MMD --generate-nonsystem-dependencies-with-compile ", name)) {
      wants_depfile_ = true;
      depfile_.system_headers = false;
    } else if (is_in(" -MP --generate-dependency-targets ", name)) {
      depfile_.phony_targets = true;
    } else if (is_in(response_file_option, name)) {
      for (const std::string_view file : split(option.value, ",")) read_response_file(file, depth);
    } else if (is_in(host_compiler_option, name)) {
      command_.host_compiler = option.value;
    } else if (is_in(" -arch --gpu-architecture ", name) && option.value == "native") {
      throw NotUnderstood("-arch=native");
    } else if (!name.starts_with('-')) {
      if (!command_.source.empty()) throw NotUnderstood("several input files");
      command_.source = name;
    } else if (!is_in(valued_options, name) && !is_in(switches, name) &&
               !is_harmless_host_flag(name)) {
      throw NotUnderstood("option " + name.substr(0, name.find('=')));
    }
  }

  void read_response_file(std::string_view name, int depth) {
    if (is_stream(directory_ / name)) throw NotUnderstood("input from a stream");
    const auto text = try_read_file(directory_ / name);
    if (!text) throw NotUnderstood("an unreadable response file");
    command_.response_files.emplace_back(name);
    read_indirect(*text, depth + 1);
  }

  const fs::path& directory_;
  const Environment& added_;
  NvccCommand command_;
  DepfileRequest depfile_;
  bool wants_depfile_ = false;
  std::string_view extension_;
};

}  // namespace

NvccCommand read_nvcc_command(const Arguments& arguments, const fs::path& directory,
                              const Environment& added) {
  for (const char* side_output :
       {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "GCC_COMPARE_DEBUG", "CC_LOG_DIAGNOSTICS",
        "CC_PRINT_HEADERS", "CC_PRINT_HEADERS_FORMAT", "CC_PRINT_INTERNAL_STAT", "CC_PRINT_OPTIONS",
        "CC_PRINT_PROC_STAT", "DUMP_KNOBS_TO_FILE"})
    if (variable_of(side_output, added))
      throw NotUnderstood(std::string("variable ") + side_output);
  return CommandReader(directory, added).read(arguments);
}

std::optional<std::string> variable_of(const std::string& name, const Environment& added) {
  const auto found = added.find(name);
  return found == added.end() ? environment_variable(name) : found->second;
}

bool is_stream(const fs::path& path) {
  const std::string& name = path.native();
  std::error_code ignored;
  return name == "/dev/stdin" || name.starts_with("/dev/fd/") ||
         name.starts_with("/proc/self/fd/") || fs::is_fifo(path, ignored);
}

}  // namespace cubinet::toolkit
