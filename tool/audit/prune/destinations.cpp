#include "audit/prune/destinations.h"

#include "util/outputs.h"
#include "util/portable_paths.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr const char* in_place_help = "choose another output, or give `--in-place` instead of `-o`";

void check_folder(const fs::path& output, const fs::path& input) {
  const fs::path inner = fs::weakly_canonical(fs::absolute(output));
  if (is_within(inner, real_path(input)))
    misuse(fmt::format("`{}` is within the input `{}`", output, input), in_place_help);
  std::error_code unreadable;
  const fs::file_status status = fs::symlink_status(output, unreadable);
  const bool is_free =
      fs::is_directory(status) && fs::is_empty(output, unreadable) && inner != working_folder();
  if (fs::exists(status) && !is_free)
    misuse(fmt::format("`{}` exists already", output),
           "remove it or choose another output: a folder is never replaced");
}

void check_file(const fs::path& output, const PruneRequest& request) {
  if (is_same_file(output, request.input))
    misuse(fmt::format("`{}` is the input", output), in_place_help);
  refuse_to_overwrite({output}, {.inputs = {request.fleet_file}});
  if (path_exists(output) && !is_file(output))
    misuse(fmt::format("`{}` is not a regular file", output),
           "give a file, since the output is read back before it appears");
}

// pip reads a wheel's tags from its name, so any other name can only be a folder's.
bool names_a_folder(const PruneRequest& request) {
  return !request.output.has_filename() || fs::is_directory(status_of(request.output)) ||
         (request.input.extension() == ".whl" && request.output.extension() != ".whl");
}

}  // namespace

std::vector<Destination> choose_destinations(const PruneRequest& request) {
  std::vector<Destination> destinations{{request.output, request.fleet}};
  if (request.per_pool) {
    destinations.clear();
    FileNamer namer;
    for (const fleet::Pool& pool : request.fleet.pools) {
      std::string name = namer.name(pool.name, "");
      name.pop_back();  // the extension's dot
      destinations.push_back({request.output / name, {.pools = {pool}}});
    }
  }
  for (auto& [path, fleet] : destinations) {
    if (path.empty()) continue;
    if (fs::is_directory(request.input)) {
      if (!path.has_filename()) path = path.parent_path();
      check_folder(path, request.input);
    } else {
      if (request.per_pool || names_a_folder(request)) path /= request.input.filename();
      check_file(path, request);
    }
  }
  return destinations;
}

}  // namespace cubinet::audit
