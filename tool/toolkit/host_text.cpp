#include "toolkit/host_text.h"

#include <unordered_map>

#include "util/append.h"
#include "util/cpp_tokens.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

constexpr std::string_view fatbin_marker = ".cubinet_fatbin";

bool depends_on_its_place(std::string_view line) {
  // These two compare the names of files.
  if (line.starts_with("#pragma"))
    return contains(line, "interface") || contains(line, "implementation");
  // The next lines of an open raw string could pass for blank ones, or for markers.
  if (!contains(line, "R\"")) return false;
  CppLexer lexer(line);
  for (CppToken token; (token = lexer.next()).kind != TokenKind::end;)
    if (token.kind == TokenKind::unclosed) return true;
  return false;
}

}  // namespace

std::optional<CutFatbin> cut_out_fatbin(std::string_view header) {
  constexpr std::string_view line_end = "\\n\"";
  constexpr std::string_view declaration = "extern const unsigned long long fatbinData[";
  CutFatbin cut;
  size_t runs = 0;
  bool was_data = false;
  for (const std::string_view line : lines(header)) {
    const bool is_data = line.starts_with("\".quad ") && line.ends_with(line_end);
    if (is_data) cut.data.append(line.substr(1, line.size() - line_end.size() - 1)) += '\n';
    if (is_data && !was_data) {
      cut.header += fmt::format("\"{}{}\n", fatbin_marker, line_end);
      ++runs;
    } else if (line.starts_with(declaration) && line.ends_with("];")) {
      cut.header.append(declaration) += "];\n";
    } else if (!is_data) {
      cut.header.append(line) += '\n';
    }
    was_data = is_data;
  }
  if (runs != 1 || contains(cut.data, "\\")) return std::nullopt;
  return cut;
}

std::optional<std::string> put_back_fatbin(std::string_view assembly, const CutFatbin& cut) {
  const std::string line = fmt::format("\n{}\n", fatbin_marker);
  const size_t at = assembly.find(line);
  if (at == std::string_view::npos || assembly.rfind(line) != at) return std::nullopt;
  return std::string(assembly.substr(0, at + 1))
      .append(cut.data)
      .append(assembly.substr(at + line.size()));
}

std::optional<Digest> digest_without_positions(std::string_view preprocessed) {
  for (const char* name : {"LINE", "FILE", "COLUMN", "source_location"})
    if (search(preprocessed, std::string("__builtin_") + name)) return std::nullopt;
  Hasher hasher;
  LineMarker here;
  // Without optimisation, GCC adds a `nop` for a jump that has a line to itself.
  std::unordered_map<uint64_t, size_t> places;  // by the file's number and the line's
  std::unordered_map<std::string_view, uint64_t> files;
  uint64_t file = 0;
  for (const std::string_view line : lines(preprocessed)) {
    if (const auto marker = read_line_marker(line)) {
      if (marker->quoted_file != here.quoted_file)
        file = files.try_emplace(marker->quoted_file, files.size()).first->second;
      here = *marker;
      continue;
    }
    if (!trim(line).empty()) {
      if (depends_on_its_place(line)) return std::nullopt;
      // GCC lets more pass in a system header.
      hasher.add(line).add(here.is_system ? 1 : 0);
      // The functions that cudafe++ adds between pragmas are on lines that others have by chance.
      if (line.starts_with("#pragma GCC diagnostic"))
        places.clear();
      else
        hasher.add(places.try_emplace(file << 32 | here.line, places.size()).first->second);
    }
    ++here.line;
  }
  return hasher.finish();
}

Arguments flags_after_preprocessing(const Arguments& command) {
  Arguments flags;
  const Stage compiler{.arguments = command};
  for (const StageArgument& argument : compiler.parse()) {
    using enum StageOption;
    const bool is_done = argument.option == define || argument.option == include_folder ||
                         argument.name.starts_with("-isystem") ||
                         argument.name == "-fmacro-prefix-map" ||
                         argument.name == "-fdebug-prefix-map";
    if (!is_done && argument.option != output && argument.option != operand)
      append(flags, argument.words);
  }
  return flags;
}

}  // namespace cubinet::toolkit
