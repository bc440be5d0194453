#include "compile/direct_cache.h"

#include <algorithm>

#include "compile/cache/record.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// Enough for a few branches in a few checkouts.
constexpr size_t most_candidates = 12;
constexpr Digest anywhere{};

struct Candidate {
  Digest location;
  Digest result;
  std::string_view snapshot;
  Arguments question;  // for the host compiler, if the snapshot does not cover it
  Digest answer;
};

std::vector<Candidate> read_candidates(std::string_view entry) {
  std::vector<Candidate> candidates;
  for (RecordReader record(entry); !record.done();)
    candidates.push_back(
        {record.digest(), record.digest(), record.view(), record.texts(), record.digest()});
  return candidates;
}

std::string encode(const CompileResult& result, const PortablePaths& paths) {
  RecordWriter record;
  record.add(result.product).add(paths.to_portable(result.out)).add(result.messages.size());
  for (const std::string& message : result.messages) record.add(paths.to_portable(message));
  for (const toolkit::Include& include : result.includes)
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

// The profile, and the variables that it may read.
std::vector<std::string> profile_settings(const CompileJob& job) {
  const std::string profile = try_read_file(job.nvcc.parent_path() / "nvcc.profile").value_or("");
  std::vector<std::string> settings{profile};
  for (const std::string_view word : split(profile, " \t\r\n$()+?="))
    if (const auto value = toolkit::variable_of(std::string(word), job.environment);
        value && word != "PATH")
      settings.push_back(std::string(word) + '=' + *value);
  return settings;
}

// PATH itself often differs between checkouts; what it finds seldom does.
// A later `gcc` counts too, since the first may be a link to ccache.
std::vector<std::string> programs_on_path(const CompileJob& job,
                                          const toolkit::NvccCommand& command) {
  const std::string path =
      job.nvcc.parent_path().native() +
      replace_all(':' + toolkit::variable_of("PATH", job.environment).value_or("") + ':',
                  "::", ":.:");
  const std::string host_compiler = fs::path(command.host_compiler).filename();
  std::vector<std::string> programs;
  for (const std::string& name :
       Arguments{"gcc", "as", "cudafe++", "ptxas", "tileiras", "fatbinary", host_compiler}) {
    for (const std::string_view folder : split(path, ":")) {
      const auto program = find_program(name, std::string(folder));
      if (program && std::ranges::count(programs, program->native()) == 0)
        programs.push_back(*program);
    }
  }
  return programs;
}

// A prefix map matches text, so one for the checkout `/src/app` also renames `/src/app-deps/a.h`,
// which the same map in another checkout leaves alone.
bool reads_beside_base(const Reads& reads, const std::string& base) {
  return std::ranges::any_of(reads.sources, [&](const std::string& file) {
    return file.starts_with(base) && !file.starts_with(base + '/');
  });
}

Digest direct_key(const CompileJob& job, const toolkit::NvccCommand& command,
                  const PortablePaths& paths) {
  Hasher key;
  const auto add = [&](const std::vector<std::string>& texts) {
    key.add(texts.size());
    for (const std::string& text : texts) key.add(paths.to_portable(text));
  };
  // Fast mode leaves some warnings out, so the modes do not share results.
  key.add("direct 4").add(CUBINET_VERSION).add(to_string(job.mode)).add(job.module_id);
  key.add(job.skips_ptx_check ? 1 : 0);
  for (const Target& target : job.left_out) key.add("without " + to_string(target));
  add({job.nvcc, job.directory, job.root});
  add(command.settings);
  add(command.surroundings);
  add(profile_settings(job));
  add(programs_on_path(job, command));
  // They choose the compiler's shared libraries, and GCC's specs file.
  for (const char* name : {"LD_LIBRARY_PATH", "LIBRARY_PATH"})
    add({toolkit::variable_of(name, job.environment).value_or("")});
  return key.finish();
}

}  // namespace

PortablePaths portable_paths_for(const CompileJob& job, const toolkit::NvccCommand& command) {
  if (!job.root.empty()) return PortablePaths(job.root);
  const fs::path source = (job.directory / command.source).lexically_normal();
  return PortablePaths(common_folder(job.directory, source.parent_path()));
}

DirectCache::DirectCache(const CompileJob& job, const toolkit::NvccCommand& command,
                         const Site& site)
    : job_(job), site_(site), key_(direct_key(job, command, site.paths)) {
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
  for (Candidate& candidate : read_candidates(entry)) {
    if (candidate.location != anywhere && candidate.location != location_) continue;
    auto reads = check_snapshot(candidate.snapshot, site_);
    const auto stored = reads ? site_.store.get(candidate.result) : std::nullopt;
    if (!stored) continue;
    if (candidate.location == anywhere && reads_beside_base(*reads, site_.paths.base())) continue;
    for (std::string& word : candidate.question) word = site_.paths.to_local(word);
    if (!candidate.question.empty() &&
        toolkit::ask_again(candidate.question, job_, site_.paths) != candidate.answer)
      continue;
    CompileResult result = decode(*stored, site_.paths);
    result.tools = std::move(reads->tools);
    return result;
  }
  return std::nullopt;
}

// The key was made from response files, the profile and PATH before nvcc read them.
bool DirectCache::key_still_holds() const {
  try {
    const toolkit::NvccCommand command =
        toolkit::read_nvcc_command(job_.arguments, job_.directory, job_.environment);
    return direct_key(job_, command, site_.paths) == key_;
  } catch (const toolkit::NotUnderstood&) {
    return false;
  }
}

void DirectCache::add(const CompileResult& result, const Reads& reads,
                      const toolkit::HostProbe& host, FileTime started, bool portable) const {
  if (!key_still_holds()) return;
  const auto snapshot = take_snapshot(reads, started, site_);
  if (!snapshot) return;
  const std::string encoded = encode(result, site_.paths);
  const Digest result_key = Hasher().add("result 1").add(digest_of(encoded)).finish();
  site_.store.put(result_key, encoded);

  portable = portable && !reads_beside_base(reads, site_.paths.base());
  Candidate newest{portable ? anywhere : location_, result_key, *snapshot, {}, host.answer};
  if (host.must_be_asked_again)
    for (const std::string& word : host.question)
      newest.question.push_back(site_.paths.to_portable(word));

  // Two writers may lose one candidate between them, which costs only a miss.
  const std::string entry = site_.store.get(key_).value_or("");
  std::vector<Candidate> candidates = read_candidates(entry);
  candidates.insert(candidates.begin(), std::move(newest));
  candidates.resize(std::min(candidates.size(), most_candidates));
  RecordWriter record;
  for (const Candidate& candidate : candidates) {
    record.add(candidate.location).add(candidate.result).add(candidate.snapshot);
    record.add(candidate.question).add(candidate.answer);
  }
  site_.store.put(key_, record.bytes());
}

}  // namespace cubinet::compile
