#include "formats/ar.h"

#include <charconv>

#include "util/text.h"

namespace cubinet::formats {
namespace {

constexpr std::string_view magic = "!<arch>\n";
constexpr std::string_view thin_magic = "!<thin>\n";
constexpr uint64_t header_size = 60;
constexpr uint64_t size_at = 48;
constexpr uint64_t size_width = 10;

uint64_t decimal(std::string_view text) {
  uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc())
    throw FormatError("an archive member's header is damaged");
  return number;
}

uint64_t size_in(Bytes header) { return decimal(header.slice(size_at, size_width).view()); }

// GNU's, which comes first: a count, the offset of a member's header for each symbol, and names.
struct ArSymbolTable {
  explicit ArSymbolTable(Bytes archive) {
    word_size = archive.holds("/SYM64/ ", magic.size()) ? 8 : 4;
    if (word_size == 4 && !archive.holds("/ ", magic.size())) return;
    const Bytes header = archive.slice(magic.size(), header_size, "an archive member's header");
    bytes = archive.slice(magic.size() + header_size, size_in(header), "an archive member");
    for (uint64_t i = 1, count = word(0); i <= count; ++i) offsets.push_back(word(i));
  }

  uint64_t word(uint64_t index) const {
    uint64_t number = 0;
    for (uint64_t i = 0; i < word_size; ++i) number = number << 8 | bytes.u8(index * word_size + i);
    return number;
  }

  std::string with(const std::vector<uint64_t>& new_offsets) const {
    std::string table(bytes.view());
    for (uint64_t i = 0; i < new_offsets.size(); ++i) {
      uint64_t rest = new_offsets[i];
      for (uint64_t byte = word_size; byte-- != 0; rest >>= 8)
        table[(i + 1) * word_size + byte] = static_cast<char>(rest);
      if (rest != 0)
        throw UnknownFormat("it would outgrow the 4 GB that its symbol table can reach");
    }
    return table;
  }

  Bytes bytes;
  uint64_t word_size;
  std::vector<uint64_t> offsets;
};

}  // namespace

bool is_ar(Bytes bytes) { return bytes.holds(magic) || is_thin_ar(bytes); }
bool is_thin_ar(Bytes bytes) { return bytes.holds(thin_magic); }

ArReader::ArReader(Bytes archive) : archive_(archive), at_(magic.size()) {}

bool ArReader::next(ArMember& member) {
  while (at_ < archive_.size()) {
    const Bytes header = archive_.slice(at_, header_size, "an archive member's header");
    if (!header.holds("`\n", 58)) throw FormatError("an archive member's header is damaged");
    std::string_view name = trim(header.slice(0, 16).view());
    const bool is_table = name == "/" || name == "//" || name == "/SYM64/";
    const uint64_t size = is_table || !is_thin_ar(archive_) ? size_in(header) : 0;
    Bytes bytes = archive_.slice(at_ + header_size, size, "an archive member");
    at_ = align_up(at_ + header_size + size, 2);

    if (name == "//") {
      long_names_ = bytes;
    } else if (is_table) {
      // An archive cut between two members shows it only here.
      if (archive_.offset_of(header) == magic.size())
        for (const uint64_t offset : ArSymbolTable(archive_).offsets)
          archive_.slice(offset, header_size, "a member that the symbol table names");
    } else {
      if (name.starts_with('/')) {
        name = long_names_.from(decimal(name.substr(1)), "a member's name").view();
        name = name.substr(0, name.find_first_of({"\n\0", 2}));
      } else if (name.starts_with("#1/")) {  // BSD puts a long name before the contents
        const Bytes padded = bytes.slice(0, decimal(name.substr(3)), "a member's name");
        name = padded.text();
        bytes = bytes.from(padded.size());
      }
      if (name.ends_with('/')) name.remove_suffix(1);
      member = {name, bytes};
      return true;
    }
  }
  return false;
}

bool can_resize_members(Bytes archive) {
  ArReader reader(archive);
  for (ArMember member; reader.next(member);) {
    const Bytes header = archive.slice(archive.offset_of(member.bytes) - header_size, header_size);
    if (!header.holds("`\n", 58) || member.name.starts_with("__.SYMDEF")) return false;
  }
  return true;
}

Rope replace_members(Bytes archive, std::vector<Splice> members) {
  PatchedFile patched(archive);
  std::map<uint64_t, uint64_t> shifts{{0, 0}};  // of all that lies at an offset or after it
  for (const Splice& member : members) {
    if (member.with.size() == member.size) continue;
    patched.put(member.offset - header_size + size_at,
                fmt::format("{:<{}}", member.with.size(), size_width));
    const uint64_t shift = shifts.rbegin()->second + member.with.size() - member.size;
    shifts[member.offset] = shift;
  }
  const ArSymbolTable table(archive);
  std::vector<uint64_t> offsets = table.offsets;
  for (uint64_t& offset : offsets) offset += std::prev(shifts.upper_bound(offset))->second;
  if (!offsets.empty()) patched.put(archive.offset_of(table.bytes), table.with(offsets));
  return patched.spliced(std::move(members));
}

std::vector<uint64_t> members_of_symbols(Bytes archive) {
  std::vector<uint64_t> offsets = ArSymbolTable(archive).offsets;
  for (uint64_t& offset : offsets) offset += header_size;
  return offsets;
}

}  // namespace cubinet::formats
