#include "cli/installation.h"

#include "util/diagnostic.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

fs::path part_beside_us(const fs::path& relative) {
  fs::path path = (real_path("/proc/self/exe").parent_path() / relative).lexically_normal();
  if (!path_exists(path))
    throw_error(code::cannot_read, fmt::format("this installation lacks `{}`", path),
                "install cubinet again, and keep its folders together");
  return path;
}

}  // namespace

fs::path installed_launcher() { return part_beside_us("cubinet-launch"); }

fs::path installed_cmake_package() { return part_beside_us(CUBINET_CMAKEDIR_FROM_BIN); }

}  // namespace cubinet::cli
