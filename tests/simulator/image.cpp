#include "image.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>

#include "bytes.h"
#include "ptx.h"

namespace cubinet::sim {
namespace {

constexpr const char* fatbin_magic = "\x50\xed\x55\xba";
constexpr std::uint64_t lz4_flag = 0x2000;
constexpr std::uint64_t zstd_flag = 0x8000;
constexpr std::uint64_t specific_flag = 0x100000;
constexpr std::uint64_t family_flag = 0x200000;
constexpr std::uint64_t largest_image = 1 << 30;

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t entries_size;
};

struct EntryHeader {
  enum Kind : std::uint16_t { ptx = 1, cubin = 2, concatenation = 0x100 };

  Kind kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size;
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::int32_t sm;
  std::uint32_t identifier[2];
  std::uint64_t flags;
  std::uint64_t scrambling;
  std::uint64_t unpacked_size;
};
static_assert(sizeof(EntryHeader) == 64);

std::size_t fatbin_size(const char* image) {
  const auto header = read<FatbinHeader>({image, sizeof(FatbinHeader)}, 0);
  require(header.version == 1 && header.header_size == sizeof header &&
              header.entries_size <= largest_image,
          CUDA_ERROR_INVALID_IMAGE);
  return sizeof header + header.entries_size;
}

Target target_of(const EntryHeader& header) {
  Target target{header.kind == EntryHeader::cubin, header.sm};
  if ((header.flags & family_flag) != 0) target.suffix = Target::family;
  if ((header.flags & specific_flag) != 0) target.suffix = Target::specific;
  return target;
}

/// A concatenated image's header does not state its size. It ends after the last of its strings.
std::size_t part_header_size(std::string_view bytes) {
  using Span = std::array<std::uint32_t, 2>;
  const auto header = read<EntryHeader>(bytes, 0);
  const Span options =
      header.options_offset != 0 ? read<Span>(bytes, header.options_offset) : Span{};
  std::size_t size = sizeof header;
  for (const auto [offset, length] : {Span{header.identifier[0], header.identifier[1]}, options})
    if (offset != 0) size = std::max(size, std::size_t{offset} + length + 1);
  return (size + 7) / 8 * 8;
}

bool is_usable(const Target& target, int device_sm, const Machine& machine) {
  const bool is_related = (device_sm == 87 && target.sm / 10 == 8 && target.sm < 87) ||
                          (device_sm == 110 && target.sm == 101);
  return runs_on(target, device_sm) || (is_related && machine.tegra_takes_related_cubins);
}

}  // namespace

Image::Image(const void* data, bool preserved, const Machine& machine) {
  const char* start = &at(static_cast<const char*>(data));
  is_fatbin_ = std::strncmp(start, fatbin_magic, 4) == 0;
  const bool is_cubin = std::strncmp(start, ELFMAG, SELFMAG) == 0;
  const auto measure = is_cubin ? cubin_size : +[](const char* text) { return std::strlen(text); };
  std::string_view bytes(start, is_fatbin_ ? fatbin_size(start) : measure(start));
  if (!preserved) bytes = copy_ = bytes;

  if (is_fatbin_)
    read_fatbin(bytes, machine);
  else
    entries_.push_back({is_cubin ? read_cubin(bytes).target : read_ptx(bytes).target, bytes});
}

void Image::read_fatbin(std::string_view bytes, const Machine& machine) {
  for (std::size_t next = sizeof(FatbinHeader); next < bytes.size();) {
    const auto header = read<EntryHeader>(bytes, next);
    require(header.header_size >= sizeof header, CUDA_ERROR_INVALID_IMAGE);
    std::string_view payload = slice(bytes, next + header.header_size, header.payload_size);
    const std::string_view whole_header = slice(bytes, next, header.header_size);
    next += header.header_size + header.payload_size;
    const bool is_concatenation =
        header.kind == EntryHeader::concatenation && machine.reads_concatenated_entries;
    if (header.kind != EntryHeader::ptx && header.kind != EntryHeader::cubin && !is_concatenation)
      continue;

    if ((header.flags & (lz4_flag | zstd_flag)) != 0)
      payload = slice(payload, 0, header.compressed_size);
    const Entry entry{target_of(header), payload, header.flags, header.unpacked_size};
    if (is_concatenation)
      read_concatenation(whole_header, entry);
    else
      entries_.push_back(entry);
  }
}

/// In place of options it has a count, a size, and a header for each image.
void Image::read_concatenation(std::string_view header, const Entry& whole) {
  const std::size_t list = read<EntryHeader>(header, 0).options_offset;
  std::size_t next = list + 2 * sizeof(std::uint32_t);
  for (auto left = read<std::uint32_t>(header, list); left > 0; --left) {
    const auto part = read<EntryHeader>(header, next);
    Entry& entry = entries_.emplace_back(whole);
    entry.target = target_of(part);
    entry.part_offset = part.header_size;  // which has that meaning here
    entry.part_size = part.payload_size;
    next += part_header_size(header.substr(next));
  }
}

std::string Image::Entry::unpack() const {
  std::string bytes(payload);
  if ((flags & (lz4_flag | zstd_flag)) != 0) {
    require(unpacked_size <= largest_image, CUDA_ERROR_INVALID_IMAGE);
    bytes.resize(unpacked_size);
    const std::size_t size =
        (flags & zstd_flag) != 0
            ? ZSTD_decompress(bytes.data(), bytes.size(), payload.data(), payload.size())
            : LZ4_decompress_safe(payload.data(), bytes.data(), static_cast<int>(payload.size()),
                                  static_cast<int>(bytes.size()));
    require(size == unpacked_size, CUDA_ERROR_INVALID_IMAGE);
  }
  if (part_size != 0) bytes = std::string(slice(bytes, part_offset, part_size));
  if (!target.is_cubin) bytes.resize(std::min(bytes.find('\0'), bytes.size()));
  return bytes;
}

std::set<std::string> Image::kernel_names() const {
  std::set<std::string> names;
  for (const Entry& entry : entries_) {
    if (entry.target.is_cubin)
      for (const auto& [name, code] : read_cubin(entry.unpack()).kernels) names.insert(name);
    else
      for (const std::string& name : read_ptx(entry.unpack()).kernels) names.insert(name);
  }
  return names;
}

Target Image::choose(int device_sm, const Machine& machine, const LoadPolicy& policy) const {
  std::optional<Target> best;
  for (const Entry& entry : entries_) {
    const bool is_spared = !is_fatbin_ && machine.forced_jit_spares_bare_cubins;
    const bool ignored = policy.force_jit && entry.target.is_cubin && !is_spared;
    if (!ignored && is_usable(entry.target, device_sm, machine) && best < entry.target)
      best = entry.target;
  }
  if (best) return *best;
  // Bare PTX goes straight to the compiler, so it is the compiler that objects.
  if (!is_fatbin_ && !entries_[0].target.is_cubin)
    throw Failure{
        CUDA_ERROR_INVALID_PTX,
        entries_[0].target.name() + " cannot be compiled for sm_" + std::to_string(device_sm)};
  throw Failure{CUDA_ERROR_NO_BINARY_FOR_GPU};
}

Cubin Image::code(const Target& target, int device_sm, const Machine& machine,
                  const LoadPolicy& policy) const {
  const Entry& entry = *std::ranges::find(entries_, target, &Entry::target);
  require((entry.flags & zstd_flag) == 0 || machine.cuda >= first_zstd_driver,
          CUDA_ERROR_INVALID_IMAGE);
  const std::string bytes = entry.unpack();

  if (target.is_cubin) {
    Cubin cubin = read_cubin(bytes);
    if (cubin.toolkit / 10 > machine.cuda / 1000)
      require(machine.newer_major_cubin == CUDA_SUCCESS, machine.newer_major_cubin);
    // fatbinary does not check that an entry's suffix is its cubin's.
    require(is_usable(cubin.target, device_sm, machine), CUDA_ERROR_NO_BINARY_FOR_GPU);
    return cubin;
  }

  require(!policy.disable_jit, CUDA_ERROR_JIT_COMPILATION_DISABLED);
  require(machine.jit_library, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
  const Ptx ptx = read_ptx(bytes);
  require(ptx.version <= newest_ptx(machine.cuda), CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  require(runs_on(ptx.target, device_sm), CUDA_ERROR_INVALID_PTX);
  return compile_ptx(machine.ptxas.empty() ? CUBINET_TOOLKIT_PTXAS : machine.ptxas, bytes,
                     device_sm);
}

}  // namespace cubinet::sim
