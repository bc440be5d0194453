#include "questions/samples.h"

#include <cstdint>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>

#include "selection.h"

namespace cubinet::kit {
namespace {

struct FatbinHeader {
  std::uint32_t magic = 0xba55ed50;
  std::uint16_t version = 1;
  std::uint16_t header_size = sizeof(FatbinHeader);
  std::uint64_t entries_size = 0;
};

struct EntryHeader {
  std::uint32_t kind_and_version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t unread[3];
  std::int32_t sm;
  std::uint64_t identifier;
  std::uint64_t flags;
};

constexpr std::uint64_t specific_flag = 0x100000;

std::filesystem::path samples_folder;

EntryHeader header_of(std::string_view entry) {
  EntryHeader header{};
  entry.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.header_size < sizeof header || header.payload_size > entry.size() ||
      header.header_size + header.payload_size > entry.size())
    throw std::runtime_error("a file of samples is damaged; copy the kit again");
  return header;
}

std::vector<Entry> entries_of(const std::string& name) {
  const std::string file = sample_file(name);
  std::vector<Entry> entries;
  for (size_t at = sizeof(FatbinHeader); at < file.size(); at += entries.back().bytes.size()) {
    const EntryHeader header = header_of(std::string_view(file).substr(at));
    entries.push_back({header.sm, (header.flags & specific_flag) != 0,
                       file.substr(at, header.header_size + header.payload_size)});
  }
  return entries;
}

[[noreturn]] void lacks(const std::string& name, int sm, bool is_specific = false) {
  throw Skipped("the kit's " + name + " has nothing for sm_" + std::to_string(sm) +
                (is_specific ? "a" : ""));
}

}  // namespace

std::string Entry::bare() const { return bytes.substr(header_of(bytes).header_size); }

Entry Entry::edited(const std::string& from, const std::string& to) const {
  Entry copy = *this;
  copy.bytes.replace(bytes.find(from), from.size(), to);
  return copy;
}

Entry Entry::of_unknown_kind() const {
  Entry copy = *this;
  copy.bytes.replace(0, 2, {'\x00', '\x40'});
  return copy;
}

void set_samples_folder(const std::filesystem::path& folder) { samples_folder = folder; }

std::string sample_file(const std::string& name) {
  std::ostringstream bytes;
  if (!(bytes << std::ifstream(samples_folder / (name + ".fatbin"), std::ios::binary).rdbuf()))
    throw std::runtime_error("cannot read samples/" + name + ".fatbin");
  return bytes.str();
}

Entry sample(const std::string& name, int sm, bool is_specific) {
  for (const Entry& entry : entries_of(name))
    if (entry.sm == sm && entry.is_specific == is_specific) return entry;
  lacks(name, sm, is_specific);
}

Entry sample_for(const std::string& name, int sm) {
  std::optional<Entry> best;
  for (const Entry& entry : entries_of(name)) {
    const bool suits = entry.sm / 10 == sm / 10 && entry.sm <= sm && !entry.is_specific;
    if (suits && (!best || entry.sm > best->sm)) best = entry;
  }
  if (!best) lacks(name, sm);
  return *best;
}

Entry cubin_for(int sm) {
  const bool came_with_cuda_13 = sm == 88 || sm == 110;
  return sample_for(came_with_cuda_13 ? "cubins_13" : "cubins_12", sm);
}

std::string fatbin(const std::vector<Entry>& entries) {
  std::string all;
  for (const Entry& entry : entries) all += entry.bytes;
  const FatbinHeader header{.entries_size = all.size()};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + all;
}

}  // namespace cubinet::kit
