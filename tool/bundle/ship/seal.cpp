#include "bundle/ship/seal.h"

#include "bundle/codes.h"
#include "util/sha256.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

using namespace std::string_literals;

constexpr std::string_view label = "cubinet-seal-1 sha256:";

}  // namespace

std::optional<PackageFormat> package_format_named(std::string_view file_name) {
  if (file_name.ends_with(".tar.zst") || file_name.ends_with(".tzst"))
    return PackageFormat::tar_zst;
  if (file_name.ends_with(".tar.gz") || file_name.ends_with(".tgz")) return PackageFormat::tar_gz;
  if (file_name.ends_with(".zip")) return PackageFormat::zip;
  return std::nullopt;
}

std::optional<PackageFormat> package_format_of(std::string_view start) {
  if (start.starts_with("\x28\xb5\x2f\xfd")) return PackageFormat::tar_zst;
  if (start.starts_with("\x1f\x8b")) return PackageFormat::tar_gz;
  if (start.starts_with("PK\3\4")) return PackageFormat::zip;
  return std::nullopt;
}

// A zip file ends with the length of its comment.
size_t bytes_replaced_by_seal(PackageFormat format) { return format == PackageFormat::zip ? 2 : 0; }

std::string make_seal(PackageFormat format, std::string_view sha256) {
  const std::string text = std::string(label).append(sha256);
  const char length = static_cast<char>(text.size());
  switch (format) {
    case PackageFormat::tar_zst:  // a skippable frame
      return "\x50\x2a\x4d\x18"s + length + "\0\0\0"s + text;
    case PackageFormat::tar_gz:  // a member with a comment, an empty block, and its CRC and size
      return "\x1f\x8b\x08\x10\0\0\0\0\0\xff"s + text + "\0\x03\0"s + std::string(8, '\0');
    case PackageFormat::zip:  // the archive's comment
      break;
  }
  return length + "\0"s + text;
}

std::string check_seal(const InputFile& package, PackageFormat format) {
  const size_t seal_size = make_seal(format, std::string(Sha256::hex_size, '0')).size();
  const uint64_t covered = package.size() - std::min<uint64_t>(seal_size, package.size());
  const std::string found = package.read(covered, seal_size);
  if (found.find(label) == std::string::npos)
    throw as_finding(
        {.code = code::bad_package,
         .problem = fmt::format("`{}` does not end with a seal", package.path()),
         .notes = {"it was cut short, added to or repacked, or is not from `cubinet pack`"},
         .helps = {"copy it again from where it was packed"}});

  Sha256 sum;
  package.stream(covered, [&](std::string_view piece) { sum.add(piece); });
  if (found != make_seal(format, sum.hex()))
    throw as_finding({.code = code::package_differs,
                      .problem = fmt::format("`{}` does not match its seal", package.path()),
                      .notes = {"its bytes have changed since it was packed"},
                      .helps = {"copy it again from where it was packed"}});
  return sum.add(found).hex();
}

}  // namespace cubinet::bundle
