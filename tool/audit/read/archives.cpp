#include "audit/read/archives.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>
#include <exception>
#include <utility>
#define ZLIB_CONST
#include <zlib.h>

namespace cubinet::audit {
namespace {

constexpr uint64_t tar_block_size = 512;

// libarchive's gzip filter does not check the CRC, so damage could pass unseen.
class GzipStream : public ByteStream, NonCopyable {
 public:
  GzipStream(ByteStream& source, ExpansionBudget& budget) : source_(source), budget_(budget) {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&state_, MAX_WBITS + gzip_wrapper) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&state_); }

 protected:
  size_t fill(char* buffer, size_t size) override {
    state_.next_out = reinterpret_cast<Bytef*>(buffer);
    state_.avail_out = static_cast<uInt>(size);
    while (state_.avail_out == size && have_input()) {
      if (between_members_ && *state_.next_in == 0) {  // padding
        ++state_.next_in;
        --state_.avail_in;
        continue;
      }
      const int status = inflate(&state_, Z_NO_FLUSH);
      if (status != Z_OK && status != Z_STREAM_END)
        throw formats::FormatError(std::string("gzip: ") + (state_.msg ? state_.msg : "bad data"));
      between_members_ = status == Z_STREAM_END;
      if (between_members_) inflateReset(&state_);
    }
    const size_t count = size - state_.avail_out;
    if (count == 0 && !between_members_) throw formats::FormatError("its gzip data ends early");
    budget_.spend(count);
    return count;
  }

 private:
  bool have_input() {
    if (state_.avail_in == 0) {
      const std::string_view chunk = source_.next();
      state_.next_in = reinterpret_cast<const Bytef*>(chunk.data());
      state_.avail_in = static_cast<uInt>(chunk.size());
    }
    return state_.avail_in != 0;
  }

  ByteStream& source_;
  ExpansionBudget& budget_;
  z_stream state_{};
  bool between_members_ = false;
};

// libarchive gives names in the thread's locale, and none that the locale cannot spell.
class Utf8Locale : NonCopyable {
 public:
  Utf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  ~Utf8Locale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

class Reader {
 public:
  Reader(Format format, ByteStream& source) : source_(&source) { open(format); }
  Reader(Format format, Contents contents) : whole_(contents.bytes), sweeper_(contents) {
    archive_read_set_seek_callback(handle(), seek);
    open(format);
  }

  archive* handle() const { return archive_.get(); }
  uint64_t bytes_taken() const { return position_; }

  // Null at the end.
  archive_entry* next_entry() {
    archive_entry* entry = nullptr;
    const Utf8Locale locale;
    const int status = archive_read_next_header(handle(), &entry);
    // ARCHIVE_RETRY is how a damaged tar header shows. Warnings are about names.
    if (failure_ || (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF))
      fail();
    return status == ARCHIVE_EOF ? nullptr : entry;
  }

  size_t read(char* buffer, size_t size) {
    const la_ssize_t count = archive_read_data(handle(), buffer, size);
    if (count < 0 || failure_) fail();
    return static_cast<size_t>(count);
  }

  // Returns to the source what libarchive has taken beyond the end of the archive.
  void unread_rest() {
    const uint64_t rest =
        position_ - std::min<uint64_t>(position_, archive_filter_bytes(handle(), -1));
    source_->unread(last_chunk_.substr(last_chunk_.size() - std::min(rest, last_chunk_.size())));
  }

 private:
  void open(Format format) {
    std::vector<ArchiveReader> readers = archive_readers_for(format);
    // What a filter gives is taken as it is, and sniffed again.
    if (format == Format::compressed)
      readers.insert(readers.end(),
                     {archive_read_support_format_empty, archive_read_support_format_raw});
    for (const ArchiveReader enable : readers)
      if (enable(handle()) != ARCHIVE_OK)
        throw formats::UnknownFormat("this system's libarchive lacks one of the usual formats");
    archive_read_set_read_callback(handle(), supply);
    archive_read_set_callback_data(handle(), this);
    if (archive_read_open1(handle()) != ARCHIVE_OK) fail();
  }

  [[noreturn]] void fail() const {
    if (failure_) std::rethrow_exception(failure_);
    const char* message = archive_error_string(handle());
    throw formats::FormatError(message ? message : "its archive data is bad");
  }

  // A writer that leaves out the end mark may also leave out the padding of the last member.
  std::string_view padding() const {
    static constexpr char zeros[tar_block_size] = {};
    const bool is_tar = (archive_format(handle()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    return {zeros, is_tar ? formats::align_up(position_, tar_block_size) - position_ : 0};
  }

  std::string_view next_chunk() {
    if (source_) {
      const std::string_view chunk = source_->next();
      if (chunk.empty() && std::exchange(may_pad_, false)) return padding();
      if (!chunk.empty()) last_chunk_ = chunk;
      position_ += chunk.size();
      return chunk;
    }
    sweeper_.reach(position_);
    const std::string_view chunk = whole_.view().substr(position_, ByteStream::chunk_size);
    position_ += chunk.size();
    return chunk;
  }

  // An exception cannot pass through C, so it waits in `failure_`.
  static la_ssize_t supply(archive* /*handle*/, void* self, const void** data) {
    Reader& reader = *static_cast<Reader*>(self);
    try {
      const std::string_view chunk = reader.next_chunk();
      *data = chunk.data();
      return static_cast<la_ssize_t>(chunk.size());
    } catch (...) {
      reader.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t seek(archive* /*handle*/, void* self, la_int64_t offset, int whence) {
    Reader& reader = *static_cast<Reader*>(self);
    uint64_t position = offset;
    if (whence == SEEK_CUR) position += reader.position_;
    if (whence == SEEK_END) position += reader.whole_.size();
    if (position > reader.whole_.size()) return ARCHIVE_FATAL;
    reader.position_ = position;
    return static_cast<la_int64_t>(position);
  }

  ByteStream* source_ = nullptr;
  std::string_view last_chunk_;
  bool may_pad_ = true;
  formats::Bytes whole_;
  PageSweeper sweeper_{{}};
  uint64_t position_ = 0;
  std::exception_ptr failure_;
  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
};

// Returns whether anything follows the zeros.
bool skip_padding(ByteStream& stream) {
  for (std::string_view chunk; !(chunk = stream.next()).empty();) {
    if (const size_t at = chunk.find_first_not_of('\0'); at != std::string_view::npos) {
      stream.unread(chunk.substr(at));
      return true;
    }
  }
  return false;
}

class FilterStream : public ByteStream {
 public:
  FilterStream(ByteStream& source, ExpansionBudget& budget)
      : reader_(Format::compressed, source),
        source_(source),
        budget_(budget),
        has_data_(reader_.next_entry() != nullptr) {
    if (archive_filter_count(reader_.handle()) < 2)
      throw formats::FormatError("its compression header is bad");
  }

 protected:
  size_t fill(char* buffer, size_t size) override {
    const size_t count = has_data_ ? reader_.read(buffer, size) : 0;
    budget_.spend(count);
    if (count == 0) {
      // Some of libarchive's filters stop in silence at data that is not theirs.
      reader_.unread_rest();
      if (skip_padding(source_))
        throw formats::UnknownFormat("other data follows its compressed data");
    }
    return count;
  }

 private:
  Reader reader_;
  ByteStream& source_;
  ExpansionBudget& budget_;
  bool has_data_;
};

std::string plain_name(const char* spelled) {
  std::string_view name = spelled ? spelled : "";
  while (name.starts_with("./") || name.starts_with('/')) name.remove_prefix(name.find('/') + 1);
  return std::string(name);
}

Member name_member(archive_entry* entry) {
  const Utf8Locale locale;
  return {plain_name(archive_entry_pathname(entry)), plain_name(archive_entry_hardlink(entry)),
          archive_entry_symlink(entry) ? archive_entry_symlink(entry) : ""};
}

void visit_entries(Reader& reader, bool expands, ExpansionBudget& budget,
                   const MemberVisitor& visit) {
  while (archive_entry* entry = reader.next_entry()) {
    constexpr uint64_t cost_of_a_member = 4096;  // a flood of empty ones takes time too
    budget.spend(cost_of_a_member);
    if (archive_entry_filetype(entry) == AE_IFDIR) continue;
    if (archive_entry_is_encrypted(entry) != 0) throw formats::UnknownFormat("it is encrypted");
    budget.require(std::max<la_int64_t>(archive_entry_size(entry), 0));

    Member member = name_member(entry);
    // Any other entry is only a copy of bytes that were counted already.
    const bool is_new_data = expands || archive_entry_sparse_count(entry) > 0;
    FunctionStream contents([&](char* buffer, size_t size) {
      const size_t count = reader.read(buffer, size);
      if (is_new_data) budget.spend(count);
      return count;
    });
    const bool is_bare_link = !member.hard_link.empty() && archive_entry_size(entry) == 0;
    if (archive_entry_filetype(entry) == AE_IFREG && !is_bare_link) member.contents = &contents;
    visit(member);
  }
}

bool visit_one_archive(ByteStream& archive, ExpansionBudget& budget, const MemberVisitor& visit) {
  Reader reader(Format::sequential_archive, archive);
  visit_entries(reader, false, budget, visit);
  // libarchive takes a cut between two members for the end.
  const bool is_tar =
      (archive_format(reader.handle()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
  const auto end = static_cast<uint64_t>(archive_read_header_position(reader.handle()));
  if (is_tar && end + tar_block_size > reader.bytes_taken()) return false;
  reader.unread_rest();
  return true;
}

// Only the last directory in a file is read, so `cat a.zip b.zip` would hide `a.zip`.
void require_one_zip(formats::Bytes zip) {
  constexpr size_t end_size = 22;
  constexpr size_t locator_size = 20;
  const size_t end = zip.holds("PK") ? zip.view().rfind("PK\5\6") : std::string_view::npos;
  if (end == std::string_view::npos || end < locator_size || !zip.has(end, end_size)) return;
  const bool is_zip64 = zip.holds("PK\6\7", end - locator_size);
  const bool starts_here = is_zip64 ? zip.holds("PK\6\6", zip.u64(end - locator_size + 8))
                                    : uint64_t{zip.u32(end + 12)} + zip.u32(end + 16) == end;
  const size_t after = end + end_size + zip.u16(end + 20);
  if (!starts_here || zip.view().find_first_not_of('\0', after) != std::string_view::npos)
    throw formats::UnknownFormat("it has data that its zip directory does not cover");
}

}  // namespace

std::unique_ptr<ByteStream> decompress(ByteStream& source, Format format, ExpansionBudget& budget) {
  if (format == Format::gzip) return std::make_unique<GzipStream>(source, budget);
  return std::make_unique<FilterStream>(source, budget);
}

bool for_each_sequential_member(ByteStream& archive, ExpansionBudget& budget,
                                const MemberVisitor& visit) {
  while (skip_padding(archive)) {
    if (sniff(archive.peek()) != Format::sequential_archive) {
      archive.drain();
      throw formats::UnknownFormat("data of another kind follows the end of the archive");
    }
    if (!visit_one_archive(archive, budget, visit)) return false;
  }
  return true;
}

void for_each_indexed_member(Contents archive, ExpansionBudget& budget,
                             const MemberVisitor& visit) {
  try {
    Reader reader(Format::indexed_archive, archive);
    visit_entries(reader, true, budget, visit);
    require_one_zip(archive.bytes);
  } catch (const formats::FormatError& error) {
    if (std::string_view(error.what()) != "Unrecognized archive format") throw;
    throw formats::FormatError("the directory at the end of the archive is missing");
  }
}

}  // namespace cubinet::audit
