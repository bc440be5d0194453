#include "fleet/cmake/request.h"

#include <algorithm>
#include <functional>
#include <map>

#include "fleet/codes.h"
#include "fleet/pool_fields.h"
#include "util/append.h"
#include "util/text.h"
#include "util/text_file.h"

namespace cubinet::fleet {
namespace {

Target read_requirement(const std::string& text) {
  if (const auto target = parse_requirement(text, "REQUIRES " + text)) return *target;
  throw_error(code::bad_architecture, fmt::format("REQUIRES does not take `{}`", text),
              "give one target, such as sm_80 (8.0 and later) or sm_90a (9.0 alone)");
}

// The list is about to be replaced, so nothing in it is a mistake.
std::vector<Target> read_numbered_architectures(const std::string& list) {
  std::vector<Target> targets;
  for (const std::string_view entry : split(list, "; ,=[]\"'"))
    if (const auto target = parse_architecture(entry.substr(0, entry.find('-'))))
      targets.push_back(*target);
  return targets;
}

template <typename Enum>
Enum read_choice(std::string_view keyword, const std::string& text,
                 const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, text);
  if (found == names.end())
    misuse(fmt::format("{} does not take `{}`", keyword, text), "give " + join(names, " or "));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

TargetRequest read_request(const fs::path& path) {
  TargetRequest request;
  Policy& policy = request.policy;
  std::vector<std::string> gpus;
  Target requirement;
  using Text = const std::string&;
  const std::map<std::string_view, std::function<void(Text)>> readers = {
      {"name", [&](Text text) { request.name = text; }},
      {"nvcc", [&](Text text) { request.nvcc = text; }},
      {"origin", [&](Text text) { request.origin = text; }},
      {"fleet", [&](Text text) { request.fleet = read_fleet(text); }},
      {"gpu", [&](Text text) { gpus.push_back(text); }},
      {"list", [&](Text text) { request.fleet = parse_architectures(text, request.origin); }},
      {"pool", [&](Text text) { request.pool = text; }},
      {"cover",
       [&](Text text) { policy.cover = read_choice<Policy::Cover>("COVER", text, cover_names()); }},
      {"ptx", [&](Text text) { policy.ptx = read_choice<Policy::Ptx>("PTX", text, ptx_names()); }},
      {"allow_jit", [&](Text text) { policy.allow_jit = text == "TRUE"; }},
      {"is_default", [&](Text text) { request.is_default = text == "TRUE"; }},
      {"in_project", [&](Text text) { request.in_project = text == "1"; }},
      {"output", [&](Text text) { request.output = text; }},
      {"requires", [&](Text text) { requirement = read_requirement(text); }},
      {"source", [&](Text text) { request.sources.push_back({text, requirement}); }},
      {"linked", [&](Text text) { request.linked_requirements.push_back(read_requirement(text)); }},
      {"folder", [&](Text text) { request.folder = text; }},
      {"flags", [&](Text text) { request.flags += text + ' '; }},
      {"replaced", [&](Text text) { append(request.replaced, read_numbered_architectures(text)); }},
      {"taken",
       [&](Text text) {
         append(request.replaced, read_numbered_architectures(text));
         request.takes_flags = true;
       }},
      {"type",
       [&](Text text) {
         request.is_archive = text == "STATIC_LIBRARY" || text == "OBJECT_LIBRARY";
       }},
  };

  const std::string text = read_text(path);
  for (const std::string_view line : split(text, "\n")) {
    const size_t equals = line.find('=');
    const auto reader = readers.find(line.substr(0, equals));
    if (equals == std::string_view::npos || reader == readers.end())
      throw Error({.code = code::usage,
                   .problem = fmt::format("this cubinet cannot read the request `{}`", line),
                   .location = path.string(),
                   .helps = {"use the cubinet command of the same release as the CMake package"}});
    reader->second(std::string(line.substr(equals + 1)));
  }
  if (!gpus.empty()) request.fleet = parse_gpus(gpus);
  if (request.fleet.pools.empty())
    throw Error({.code = code::no_fleet,
                 .problem = "no fleet was given, and the project lists no architectures",
                 .helps = {"give FLEET, GPUS or ARCHITECTURES",
                           "or set CMAKE_CUDA_ARCHITECTURES or TORCH_CUDA_ARCH_LIST"}});
  return request;
}

}  // namespace cubinet::fleet
