// The last bytes of a package: the SHA-256 of all that comes before them.
//
// The sums of the members say nothing about archive headers, padding or the compressor's
// choices. Packing again to compare would fail wherever zstd or zlib is another release.
// So the seal covers the file as it is, from a place that the format's own tools pass over.
#pragma once

#include "util/files.h"

namespace cubinet::bundle {

enum class PackageFormat { tar_zst, tar_gz, zip };

// By the end of a file's name.
std::optional<PackageFormat> package_format_named(std::string_view file_name);
// By a file's first four bytes.
std::optional<PackageFormat> package_format_of(std::string_view start);

// How many of the archive's own last bytes the seal takes the place of.
size_t bytes_replaced_by_seal(PackageFormat format);
std::string make_seal(PackageFormat format, std::string_view sha256);

// Returns the SHA-256 of the whole file. Throws an Error with Exit::finding.
std::string check_seal(const InputFile& package, PackageFormat format);

}  // namespace cubinet::bundle
