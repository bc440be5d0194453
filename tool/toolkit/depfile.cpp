#include "toolkit/depfile.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::toolkit {
namespace {

std::string escape_for_make(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

}  // namespace

std::string nvcc_depfile(const DepfileRequest& request, const std::vector<Include>& includes) {
  std::vector<std::string> paths;
  for (const Include& include : includes)
    if (request.system_headers || !include.is_system)
      paths.push_back(replace_all(include.path, " ", "\\ "));
  std::string text = request.target + " : " + join(paths, " \\\n    ") + '\n';
  for (size_t i = 1; request.phony_targets && i < paths.size(); ++i)
    text += '\n' + paths[i] + ":\n";
  return text;
}

std::string make_depfile(const std::string& target, const std::vector<std::string>& prerequisites) {
  std::string rule = escape_for_make(target) + ':';
  std::string empty_rules;
  for (const std::string& path : prerequisites) {
    rule += " \\\n  " + escape_for_make(path);
    empty_rules += escape_for_make(path) + ":\n";
  }
  return rule + '\n' + empty_rules;
}

std::vector<std::string> read_depfile(std::string_view text) {
  text.remove_prefix(std::min(text.find(": "), text.size()));
  std::vector<std::string> paths(1);
  for (size_t i = 1; i < text.size() && text[i] != '\n'; ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair == "\\\n")
      ++i;
    else if (pair == "\\ " || pair == "\\#" || pair == "$$")
      paths.back() += text[++i];
    else if (text[i] == ' ')
      paths.emplace_back();
    else
      paths.back() += text[i];
  }
  std::erase(paths, "");
  return paths;
}

}  // namespace cubinet::toolkit
