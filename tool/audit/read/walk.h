// Walks one input file down through its archives to the files that hold device code.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "audit/read/archives.h"
#include "audit/read/inputs.h"
#include "audit/read/layers.h"
#include "audit/read/locate.h"
#include "util/terminal.h"

namespace cubinet::audit {

// A progress line that changes a few times a second, and not at all on a short input.
class ThrottledProgress {
 public:
  ThrottledProgress();
  // True if it is time to call show(). Safe from any thread.
  bool due();
  void show(std::string_view line) const { progress_.show(line); }

 private:
  Progress progress_;
  std::atomic<int64_t> next_millisecond_;
};

// By the whole path, or its last part.
bool matches_any(const std::string& path, const std::vector<std::string>& globs);

// A file with nothing in it can only be known by its name.
bool is_named_like_library(std::string_view path);
// These travel with the other files until a container's layers have been applied.
FoundFile empty_library(std::vector<std::string> trail, std::string clause);
bool is_empty_library(const FoundFile& file);

// Drops the files that later layers hide. Layers are named by `prefix` and the rest of
// `trail[level]`.
void apply_layers(ContainerImage& image, std::vector<FoundFile>& files, size_t first, size_t level,
                  const std::string& prefix = {});

class Walker {
 public:
  Walker(const fs::path& path, const ReadOptions& options, ThrottledProgress& progress);

  MemberSummary run();
  std::vector<FoundFile> take_files() { return std::move(files_); }

 private:
  MemberSummary visit(Contents contents);
  MemberSummary visit(ByteStream& stream);
  void descend();
  bool is_chosen() const;
  void notice_cut(std::string_view head);
  void notice_dangling(const std::vector<Member>& links, const MemberSummary& archive);
  void visit_unknown(ByteStream& stream);
  MemberSummary visit_members(const std::function<void(const MemberVisitor&)>& for_each_member);
  void visit_ar(Contents archive);
  void visit_leaf(Contents contents, Format format);
  // Runs `read` for a member, and makes what goes wrong a flaw of that member.
  void within(const std::string& member, const ByteStream* source,
              const std::function<void()>& read);
  void finish(LocatedFile& file);
  void tick(std::string_view detail = {});

  fs::path path_;
  const ReadOptions& options_;
  ThrottledProgress& progress_;
  ExpansionBudget budget_;
  std::vector<std::string> trail_;
  int depth_ = 0;
  std::vector<FoundFile> files_;
};

}  // namespace cubinet::audit
