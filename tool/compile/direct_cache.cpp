#include "compile/direct_cache.h"

#include <set>

#include "cache/record.h"
#include "formats/elf.h"
#include "support/text.h"

namespace cubinet {
namespace {

// Enough for a few branches in a few checkouts.
constexpr size_t most_candidates = 12;
constexpr Digest anywhere{};

struct Candidate {
  Digest location;
  Digest result;
  std::string_view snapshot;
};

std::vector<Candidate> read_candidates(std::string_view entry) {
  std::vector<Candidate> candidates;
  for (RecordReader record(entry); !record.done();)
    candidates.push_back({record.digest(), record.digest(), record.view()});
  return candidates;
}

std::string encode(const CompileResult& result, const PortablePaths& paths) {
  RecordWriter record;
  record.add(result.product).add(paths.to_portable(result.out)).add(result.messages.size());
  for (const std::string& message : result.messages) record.add(paths.to_portable(message));
  for (const Include& include : result.includes)
    record.add(paths.to_portable(include.path)).add(include.is_system ? 1 : 0);
  return record.bytes();
}

CompileResult decode(std::string_view entry, const PortablePaths& paths) {
  RecordReader record(entry);
  CompileResult result{.cached = true};
  result.product = record.text();
  result.out = paths.to_local(record.view());
  for (const std::string& message : record.texts())
    result.messages.push_back(paths.to_local(message));
  while (!record.done())
    result.includes.push_back({paths.to_local(record.view()), record.number() != 0});
  return result;
}

}  // namespace

PortablePaths portable_paths_for(const CompileJob& job, const NvccCommand& command) {
  if (!job.root.empty()) return PortablePaths(job.root);
  const fs::path source = (job.directory / command.source).lexically_normal();
  return PortablePaths(common_folder(job.directory, source.parent_path()));
}

bool is_wrapper(const fs::path& nvcc) {
  std::error_code ignored;
  return !fs::exists(fs::canonical(nvcc, ignored).parent_path() / "nvcc.profile", ignored) ||
         !is_elf(MappedFile(nvcc).bytes());
}

DirectCache::DirectCache(const CompileJob& job, const NvccCommand& command, const Site& site,
                         std::string_view dryrun)
    : site_(site) {
  Hasher key;
  const auto add = [&](std::string_view text) { key.add(site.paths.to_portable(text)); };
  // Fast mode leaves some warnings out, so the modes do not share results.
  key.add("direct 2").add(CUBINET_VERSION).add(to_string(job.mode)).add(job.module_id);
  for (const Target& target : job.left_out) key.add("without " + to_string(target));
  for (const fs::path& path : {job.nvcc, job.directory, job.root}) add(path.native());
  for (const auto* texts : {&command.settings, &command.surroundings}) {
    key.add(texts->size());
    for (const std::string& text : *texts) add(text);
  }
  // PATH itself often differs between checkouts; what it finds seldom does.
  // A later `gcc` counts too, since the first may be a wrapper that runs the next.
  const std::string path =
      job.nvcc.parent_path().native() + ':' + environment_variable("PATH").value_or("");
  const std::string host_compiler = fs::path(command.host_compiler).filename();
  for (const std::string& name :
       Arguments{"gcc", "as", "cudafe++", "ptxas", "fatbinary", host_compiler}) {
    std::set<fs::path> seen;
    for (const std::string_view folder : split(path, ":")) {
      const auto program = find_program(name, std::string(folder));
      if (program && seen.insert(*program).second) add(program->native());
    }
  }
  for (const std::string_view line : lines(dryrun))
    if (!line.starts_with("#$ PATH=")) add(line);
  key_ = key.finish();

  std::error_code ignored;
  location_ = Hasher()
                  .add(job.directory.native())
                  .add(environment_variable("PWD").value_or(""))
                  .add(site.paths.base())
                  .add(fs::canonical(job.directory / command.source, ignored).native())
                  .finish();
}

std::optional<CompileResult> DirectCache::find() const {
  const std::string entry = site_.store.get(key_).value_or("");
  for (const Candidate& candidate : read_candidates(entry)) {
    if (candidate.location != anywhere && candidate.location != location_) continue;
    auto reads = check_snapshot(candidate.snapshot, site_);
    const auto stored = reads ? site_.store.get(candidate.result) : std::nullopt;
    if (!stored) continue;
    CompileResult result = decode(*stored, site_.paths);
    result.tools = std::move(reads->tools);
    return result;
  }
  return std::nullopt;
}

void DirectCache::add(const CompileResult& result, const Reads& reads, FileTime started,
                      bool portable) const {
  const auto snapshot = take_snapshot(reads, started, site_);
  if (!snapshot) return;
  const std::string encoded = encode(result, site_.paths);
  const Digest result_key = Hasher().add("result 1").add(digest_of(encoded)).finish();
  site_.store.put(result_key, encoded);

  // Two writers may lose one candidate between them, which costs only a miss.
  const std::string entry = site_.store.get(key_).value_or("");
  std::vector<Candidate> candidates = read_candidates(entry);
  candidates.insert(candidates.begin(), {portable ? anywhere : location_, result_key, *snapshot});
  candidates.resize(std::min(candidates.size(), most_candidates));
  RecordWriter record;
  for (const Candidate& candidate : candidates)
    record.add(candidate.location).add(candidate.result).add(candidate.snapshot);
  site_.store.put(key_, record.bytes());
}

}  // namespace cubinet
