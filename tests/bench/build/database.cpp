#include "database.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "checkout.h"
#include "toolkit/nvcc_options.h"
#include "toolkit/shell_words.h"
#include "util/append.h"
#include "util/json.h"
#include "util/text.h"

namespace cubinet::bench {
namespace {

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
    using toolkit::OptionKind;
    using toolkit::Picks;
    for (const toolkit::NvccArgument& argument : toolkit::parse_nvcc_arguments(words)) {
      const std::string& word = argument.words[0];
      if (argument.lacks_value) throw std::runtime_error("`" + word + "` has no value");
      // The benchmark picks the outputs and the number of threads.
      if (argument.picks == Picks::output || argument.kind == OptionKind::threads) continue;
      if (argument.picks == Picks::targets) {
        unit_.targets.push_back(argument.name + '=' + argument.value);
      } else if (argument.kind == OptionKind::response_file) {
        read_response_files(argument.value, depth);
      } else if (word.starts_with('@')) {
        read_response_files(word.substr(1), depth);
      } else if (argument.extension == ".o") {
        makes_object_ = true;
        if (argument.picks == Picks::device_link) unit_.flags.emplace_back("-rdc=true");
      } else if ((unit_.directory / word).lexically_normal() == source_) {
        unit_.source = word;
      } else {
        append(unit_.flags, argument.words);
      }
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
    throw Error({.code = code::cannot_read,
                 .problem = fmt::format("cannot read the commands in `{}`", path.native()),
                 .notes = {error.what()},
                 .helps = {"CMake writes such a file with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"}});
  }
  return units;
}

}  // namespace cubinet::bench
