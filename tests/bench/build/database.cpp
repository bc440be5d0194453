#include "database.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "checkout.h"
#include "toolkit/shell_words.h"
#include "util/json.h"
#include "util/text.h"

namespace cubinet::bench {
namespace {

constexpr std::string_view target_options =
    "-gencode --generate-code -arch --gpu-architecture -code --gpu-code";
constexpr std::string_view response_file_options = "-optf --options-file";
// The benchmark picks the outputs and the number of threads.
constexpr std::string_view dropped_options =
    "-o --output-file -odir --output-directory -MF --dependency-output -MT "
    "--dependency-target-name -t --threads -keep-dir --keep-dir";
constexpr std::string_view dropped_switches =
    "-MD --generate-dependencies-with-compile -MMD --generate-nonsystem-dependencies-with-compile "
    "-MP --generate-dependency-targets -keep --keep -save-temps --save-temps";
// Their values are another tool's options, whatever they look like.
constexpr std::string_view forwarding_options =
    "-Xcompiler --compiler-options -Xptxas --ptxas-options -Xlinker --linker-options -Xcudafe "
    "-Xfatbin -Xcicc";

bool is_among(std::string_view name, std::string_view names) {
  return std::ranges::count(split(names, " "), name) != 0;
}

bool is_thread_count(std::string_view word) {
  return word.starts_with("-t") && word.find_first_not_of("0123456789", 2) == std::string::npos;
}

Arguments split_words(std::string_view text) {
  return toolkit::split_shell_words(replace_all(replace_all(text, "\r", " "), "\n", " "),
                                    /*literal=*/true);
}

class CommandReader {
 public:
  CommandReader(const fs::path& directory, const fs::path& file)
      : unit_{.directory = directory, .source = file}, source_(unit_.source_path()) {}

  std::optional<Unit> read(const Arguments& command) {
    // Whatever comes before nvcc is a launcher.
    const auto nvcc = std::ranges::find(command, "nvcc", [](const std::string& word) {
      return fs::path(word).filename().string();
    });
    if (nvcc == command.end()) return std::nullopt;
    unit_.nvcc = contains(*nvcc, "/") ? unit_.directory / *nvcc : fs::path(*nvcc);
    read_words({nvcc + 1, command.end()}, 0);
    return makes_object_ ? std::optional(unit_) : std::nullopt;
  }

 private:
  void read_words(const Arguments& words, int depth) {
    for (size_t i = 0; i < words.size(); ++i) {
      const std::string& word = words[i];
      const size_t equals = word.find('=');
      const std::string name = word.substr(0, equals);
      const auto take_value = [&] {
        if (equals != std::string::npos) return word.substr(equals + 1);
        if (++i == words.size()) throw std::runtime_error("`" + word + "` has no value");
        return words[i];
      };
      if (is_among(name, target_options))
        unit_.targets.push_back(name + '=' + take_value());
      else if (is_among(name, response_file_options))
        read_response_files(take_value(), depth);
      else if (word.starts_with('@'))
        read_response_files(word.substr(1), depth);
      else if (is_among(name, dropped_options))
        take_value();
      else if (is_among(word, forwarding_options))
        unit_.flags.insert(unit_.flags.end(), {word, take_value()});
      else
        read_single_word(word);
    }
  }

  void read_single_word(const std::string& word) {
    if (is_among(word, "-c --compile -dc --device-c")) {
      makes_object_ = true;
      if (is_among(word, "-dc --device-c")) unit_.flags.emplace_back("-rdc=true");
    } else if ((unit_.directory / word).lexically_normal() == source_) {
      unit_.source = word;
    } else if (!is_among(word, dropped_switches) && !is_thread_count(word)) {
      unit_.flags.push_back(word);
    }
  }

  void read_response_files(const std::string& names, int depth) {
    constexpr int deepest = 15;
    if (depth == deepest) throw std::runtime_error("response files are nested too deeply");
    for (const std::string_view name : split(names, ","))
      read_words(split_words(read_file(unit_.directory / name)), depth + 1);
  }

  Unit unit_;
  fs::path source_;
  bool makes_object_ = false;
};

}  // namespace

std::vector<Unit> read_database(const fs::path& path) {
  const std::string text = read_file(path);
  std::vector<Unit> units;
  try {
    for (const Json& entry : Json::parse(text)) {
      const fs::path directory = normal_folder(fs::absolute(path).parent_path() /
                                               entry.at("directory").get<std::string>());
      const Arguments command = entry.contains("arguments")
                                    ? entry.at("arguments").get<Arguments>()
                                    : split_words(entry.at("command").get<std::string>());
      if (auto unit = CommandReader(directory, entry.at("file").get<std::string>()).read(command))
        units.push_back(std::move(*unit));
    }
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error({.code = Code::cannot_read,
                 .problem = fmt::format("cannot read the commands in `{}`", path.native()),
                 .notes = {error.what()},
                 .helps = {"CMake writes such a file with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"}});
  }
  return units;
}

}  // namespace cubinet::bench
