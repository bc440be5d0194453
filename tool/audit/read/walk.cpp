#include "audit/read/walk.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <set>
#include <unordered_map>

#include "audit/codes.h"
#include "audit/read/archives.h"
#include "audit/read/open_images.h"
#include "core/bundle.h"
#include "formats/ar.h"
#include "formats/cubin.h"
#include "util/interrupt.h"
#include "util/sha256.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

uint64_t limit_for(const fs::path& path, const ReadOptions& options) {
  std::error_code not_a_file;
  const uint64_t size = fs::file_size(path, not_a_file);
  return options.expansion_limit.value_or(expansion_allowance +
                                          (not_a_file ? 0 : size * expansion_factor));
}

// A pipe or a device may never end. The largest container images are well within the first.
constexpr uint64_t longest_pipe = 256'000'000'000;
constexpr uint64_t longest_unknown_pipe = 1'000'000'000;

MemberSummary summary_of_text(std::string_view text) {
  constexpr size_t largest = size_t{4} << 20;
  const std::string_view start = trim(text.substr(0, ByteStream::chunk_size));
  const bool is_json = text.size() <= largest && (start.starts_with('{') || start.starts_with('['));
  return {.json = std::string(is_json ? text : "")};
}

// Host programs are often embedded in other data, and are of no interest for themselves.
bool has_device_signature(std::string_view bytes) {
  for (size_t at = 0; (at = find_embedded_code(bytes, at)) != std::string_view::npos; ++at)
    if (formats::is_fatbin(bytes.substr(at)) || formats::is_cubin(bytes.substr(at)) ||
        bytes.substr(at).starts_with(bundle_format::magic))
      return true;
  return false;
}

Location location_of(const std::vector<std::string>& trail) {
  return {join({trail.begin(), trail.end() - 1}, "!"), trail.back()};
}

class Walker {
 public:
  Walker(const fs::path& path, const ReadOptions& options, ThrottledProgress& progress)
      : path_(path), options_(options), progress_(progress), budget_(limit_for(path, options)) {}

  FileContents run() {
    const std::string name = name_of_input(path_);
    MemberSummary summary;
    try {
      within(name, nullptr, [&] {
        summary = path_ != standard_input && fs::is_regular_file(path_)
                      ? visit(Contents::of(MappedFile(path_)))
                      : visit_pipe();
      });
    } catch (const LimitExceeded& error) {
      found_.files.push_back(
          {.trail = {name},
           .flaws = {{code::input_too_large, error.what(), advice_on(error.limit())}}});
    }
    return {std::move(found_), std::move(summary)};
  }

 private:
  // `depth_` is still what it was where the limit was met.
  std::string advice_on(Limit limit) const {
    if (limit == Limit::nesting)
      return "unpack its outer layers yourself and give what they hold; no option raises this "
             "limit";
    const std::string raise = options_.offers_max_expanded
                                  ? "raise `--max-expanded`"
                                  : "use `cubinet check` and raise its `--max-expanded`";
    if (limit == Limit::stream_length)
      return "if it does end, save it to a file and give that, or " + raise + " above its size";
    const bool is_packed = depth_ != 0;
    return fmt::format("if you trust it, {}{}",
                       is_packed ? "unpack it yourself and give the folder, or " : "", raise);
  }

  MemberSummary visit_pipe() {
    const Descriptor pipe(path_ == standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                  : open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!pipe) throw_read_error(path_, errno);
    uint64_t total = 0;
    uint64_t limit = longest_pipe;
    FunctionStream stream([&](char* buffer, size_t size) {
      const ssize_t count = read(pipe.get(), buffer, size);
      throw_if_interrupted();
      if (count < 0) throw_read_error(path_, errno);
      total += count;
      if (total > std::max(limit, options_.expansion_limit.value_or(0)))
        throw LimitExceeded(
            Limit::stream_length,
            fmt::format("it is a stream{}, and has not ended after {}",
                        limit == longest_pipe ? "" : " of no known format", format_bytes(total)));
      if (!options_.expansion_limit) budget_.raise(count * expansion_factor);
      return static_cast<size_t>(count);
    });
    if (sniff(stream.peek()) == Format::other) limit = longest_unknown_pipe;
    return visit(stream);
  }

  // Lasts until within() is done with the member.
  void descend() {
    if (++depth_ > deepest_nesting)
      throw LimitExceeded(Limit::nesting, fmt::format("its archives are nested more than {} deep",
                                                      deepest_nesting));
  }

  // Runs `read` for a member, and makes what goes wrong a flaw of that member.
  void within(const std::string& member, const ByteStream* source,
              const std::function<void()>& read) {
    const size_t level = trail_.size();
    const int depth = depth_;
    trail_.push_back(member);
    try {
      tick();
      if (!is_excluded(trail_, options_))
        read();
      else if (parse_cuda_library(last_part_of(member)))
        add(SetupFile::Kind::excluded, {});
    } catch (const formats::FormatError& error) {
      trail_.resize(level + 1);
      if (source && source->failed()) throw;  // the fault is in the archive around the member
      add({.trail = trail_, .flaws = {{code_of(error), error.what()}}});
    }
    trail_.resize(level);
    depth_ = depth;
  }

  void add(FoundFile file) {
    file.location = location_of(file.trail);
    found_.files.push_back(std::move(file));
  }

  void add(SetupFile::Kind kind, std::string text) {
    found_.setup.push_back({trail_, location_of(trail_), kind, std::move(text)});
  }

  MemberSummary visit(Contents contents) {
    if (const auto kind = kind_of_setup_file(trail_))
      add(*kind, text_of_setup_file(*kind, contents.bytes));
    const std::string_view head = contents.bytes.view().substr(0, ByteStream::chunk_size);
    const Format format = sniff(head);
    if (format == Format::gzip || format == Format::compressed ||
        format == Format::sequential_archive) {
      PageSweeper sweeper(contents);
      uint64_t at = 0;
      FunctionStream stream([&](char* buffer, size_t size) {
        const size_t count = contents.bytes.view().copy(buffer, size, at);
        sweeper.reach(at += count);
        return count;
      });
      return visit_blob(stream);
    }
    if (format == Format::indexed_archive)
      return visit_members([&](const auto& each) {
        for_each_indexed_member(contents, budget_, each);
        return true;
      });
    if (format == Format::other) notice_cut(head);
    if (format == Format::ar)
      visit_ar(contents);
    else
      visit_leaf(contents, format);
    return may_be_part_of_image(trail_.back()) ? summary_of_text(contents.bytes.view())
                                               : MemberSummary();
  }

  // A stream passes by once, so a possible layer is hashed before it is known to need that.
  MemberSummary visit_blob(ByteStream& source) {
    if (!may_be_part_of_image(trail_.back())) return visit(source);
    Sha256 hash;
    std::string_view chunk;
    FunctionStream stream([&](char* buffer, size_t size) {
      if (chunk.empty()) hash.add(chunk = source.next());
      const size_t count = chunk.copy(buffer, size);
      chunk.remove_prefix(count);
      return count;
    });
    MemberSummary summary = visit(stream);
    if (summary.lacks_end_mark) summary.sha256 = hash.hex();
    return summary;
  }

  MemberSummary visit(ByteStream& stream) {
    const Format format = sniff(stream.peek());
    if (format == Format::gzip || format == Format::compressed) {
      descend();
      return visit(*decompress(stream, format, budget_));
    }
    if (format == Format::sequential_archive)
      return visit_members(
          [&](const auto& each) { return for_each_sequential_member(stream, budget_, each); });
    const bool may_describe_image =
        may_be_part_of_image(trail_.back()) && !summary_of_text(stream.peek()).json.empty();
    if (format != Format::other || may_describe_image || kind_of_setup_file(trail_))
      return visit(Spool(stream).contents());
    notice_cut(stream.peek());
    visit_unknown(stream);
    return {};
  }

  bool is_chosen() const {
    return options_.only.empty() || matches_any(join(trail_, "!"), options_.only);
  }

  // For a file that is too short to show its format.
  void notice_cut(std::string_view head) {
    constexpr std::string_view elf_magic = "\177ELF";
    constexpr size_t longest_magic = 8;
    if (head.size() >= longest_magic) return;
    const bool is_library = is_named_like_library(trail_.back());
    if (head.starts_with(elf_magic) || (is_library && !head.empty() && elf_magic.starts_with(head)))
      throw formats::FormatError("it stops within its ELF header");
    if (is_library)
      found_.files.push_back(empty_library(
          trail_, head.empty() ? "is empty" : "has only " + count_of(head.size(), "byte")));
  }

  // The way to a target can lead through linked folders, so any member of its name will do.
  void notice_dangling(const std::vector<Member>& links, const MemberSummary& archive) {
    if (links.empty()) return;
    std::unordered_map<std::string_view, size_t> uses;
    for (const std::string& name : archive.names) ++uses[last_part_of(name)];
    for (const Member& link : links) {
      const std::string_view target = last_part_of(link.symbolic_link);
      const size_t itself = target == last_part_of(link.name) ? 1 : 0;
      if (uses[target] > itself) continue;
      within(link.name, nullptr, [&] {
        found_.files.push_back(empty_library(trail_, "is a link to nothing in its archive"));
      });
    }
  }

  // Most data has no device code, and passes by without being kept.
  void visit_unknown(ByteStream& stream) {
    constexpr size_t overlap = 32;
    std::string window;
    for (std::string_view chunk; !(chunk = stream.next()).empty(); tick()) {
      window += chunk;
      if (has_device_signature(window)) {
        visit_leaf(Spool(stream, std::move(window)).contents(), Format::other);
        return;
      }
      window.erase(0, window.size() - std::min(window.size(), overlap));
    }
  }

  MemberSummary visit_members(const std::function<bool(const MemberVisitor&)>& for_each_member) {
    descend();
    MemberSummary summary;
    ContainerImage image(found_, trail_);
    std::vector<Member> links;
    summary.lacks_end_mark = !for_each_member([&](const Member& member) {
      summary.names.insert(member.name);
      if (!member.hard_link.empty()) summary.hard_links.emplace(member.hard_link, member.name);
      if (!member.hard_link.empty() || !member.symbolic_link.empty())
        within(member.name, nullptr, [&] {
          add(SetupFile::Kind::link,
              member.hard_link.empty() ? member.symbolic_link : '/' + member.hard_link);
        });
      if (!member.symbolic_link.empty() && is_named_like_library(member.name))
        links.push_back(member);
      MemberSummary own;
      bool is_empty = false;
      if (member.contents)
        within(member.name, member.contents, [&] {
          is_empty = member.contents->peek().empty();
          own = visit_blob(*member.contents);
        });
      if (!is_empty) image.add(member.name, std::move(own));
    });
    notice_dangling(links, summary);
    image.apply_layers(found_, options_.detail == Detail::verdicts);
    if (summary.lacks_end_mark)
      add({.trail = trail_, .flaws = {{code::damaged_input, std::string(no_end_mark)}}});
    return summary;
  }

  // The objects of a static archive are judged as one file, as a link would make them.
  void visit_ar(Contents archive) {
    const bool thin = formats::is_thin_ar(archive.bytes);
    if (thin && depth_ != 0)
      throw formats::UnknownFormat("it is a thin archive, whose objects are not packed with it");
    descend();
    LocatedFile file{.found = {.kind = FileKind::static_archive, .size = archive.bytes.size()}};
    std::deque<MappedFile> outside;
    std::set<std::string_view> outside_names;
    PageSweeper sweeper(archive);
    formats::ArReader reader(archive.bytes);
    const bool chosen = is_chosen();
    for (formats::ArMember member; reader.next(member);) {
      const std::string name(member.name);
      Contents contents = archive.part(member.bytes);
      if (thin) {
        if (!outside_names.insert(member.name).second) continue;
        contents = Contents::of(outside.emplace_back(fs::canonical(path_).parent_path() / name));
      } else {
        sweeper.reach(archive.bytes.offset_of(member.bytes));
      }
      within(name, nullptr, [&] {
        if (format_of(contents.bytes) != Format::elf)
          visit(contents);
        else if (chosen)
          locate_modules(contents, Format::elf, file, budget_, name);
      });
    }
    finish(file);
  }

  void visit_leaf(Contents contents, Format format) {
    // What cannot be opened may hold a chosen file.
    if (format != Format::unsupported_archive && !is_chosen()) return;
    LocatedFile file{.found = {.trail = trail_, .size = contents.bytes.size()},
                     .reads_host_needs = options_.detail == Detail::verdicts};
    locate_modules(contents, format, file, budget_);
    finish(file);
  }

  void finish(LocatedFile& file) {
    if (file.modules.empty() && file.found.flaws.empty() && !file.found.host.uses_cuda()) return;
    file.found.trail = trail_;
    open_images(file, options_, budget_, [&](size_t done) {
      tick(fmt::format(": module {} of {}", done, file.modules.size()));
    });
    if (options_.on_file) options_.on_file(file);
    file.found.modules.reserve(file.modules.size());
    for (LocatedModule& module : file.modules)
      file.found.modules.push_back(std::move(module.found));
    add(std::move(file.found));
  }

  void tick(std::string_view detail = {}) {
    if (progress_.due()) progress_.show(fmt::format("Reading {}{}", trail_.back(), detail));
  }

  fs::path path_;
  const ReadOptions& options_;
  ThrottledProgress& progress_;
  ExpansionBudget budget_;
  std::vector<std::string> trail_;
  int depth_ = 0;
  Found found_;
};

}  // namespace

bool ThrottledProgress::due() {
  const Clock::time_point now = Clock::now();
  Clock::time_point next = next_;
  return now >= next && next_.compare_exchange_strong(next, now + std::chrono::milliseconds(100));
}

bool matches_any(const std::string& path, const std::vector<std::string>& globs) {
  const char* last_part = path.c_str() + (path.find_last_of("/!") + 1);
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return fnmatch(glob.c_str(), path.c_str(), 0) == 0 || fnmatch(glob.c_str(), last_part, 0) == 0;
  });
}

bool is_excluded(const std::vector<std::string>& trail, const ReadOptions& options) {
  if (options.excluded.empty() || !matches_any(join(trail, "!"), options.excluded)) return false;
  const bool describes_image =
      may_be_part_of_image(trail.back()) && trail.back().ends_with(".json");
  return !describes_image && !kind_of_setup_file(trail);
}

bool is_named_like_library(std::string_view path) {
  std::string_view name = last_part_of(path);
  if (name.starts_with(".wh.")) return false;  // how a container's layer deletes a file
  name = name.substr(0, name.find_last_not_of("0123456789.") + 1);
  return std::ranges::any_of(
      std::array{".so", ".a", ".o", ".cubin", ".fatbin", ".ptx", ".cubinet", ".whl", ".conda"},
      [&](const char* ending) { return name.ends_with(ending); });
}

FoundFile empty_library(std::vector<std::string> trail, std::string clause) {
  return {.trail = std::move(trail), .flaws = {{code::no_cuda_code, std::move(clause)}}};
}

bool is_empty_library(const FoundFile& file) {
  return !file.flaws.empty() && file.flaws[0].code == code::no_cuda_code;
}

FileContents walk(const fs::path& path, const ReadOptions& options, ThrottledProgress& progress) {
  return Walker(path, options, progress).run();
}

}  // namespace cubinet::audit
