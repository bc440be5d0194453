#include "compile/direct_cache.h"

#include <algorithm>
#include <set>

#include "compile/cache/record.h"
#include "compile/moved_headers.h"
#include "toolkit/recorded_origins.h"
#include "util/settings.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// Enough for a few branches in a few checkouts.
constexpr size_t most_candidates = 12;
constexpr Digest anywhere{};
constexpr const char* another_folder = "it was compiled in another folder, which reaches its code";

std::string encode(const CompileResult& result, const PortablePaths& paths) {
  RecordWriter record;
  record.add(result.product).add(paths.to_portable(result.out)).add(result.messages.size());
  for (const std::string& message : result.messages) record.add(paths.to_portable(message));
  record.add(result.c_signatures.size());
  for (const auto& [target, signatures] : result.c_signatures) record.add(target).add(signatures);
  for (const toolkit::Include& include : result.includes)
    record.add(paths.to_portable(include.path)).add(include.is_system ? 1 : 0);
  return record.bytes();
}

CompileResult decode(std::string entry, const PortablePaths& paths) {
  RecordReader record(entry);
  CompileResult result{.cached = true};
  const std::string_view product = record.view();
  result.out = paths.to_local(record.view());
  for (const std::string& message : record.texts())
    result.messages.push_back(paths.to_local(message));
  for (uint64_t count = record.number(); count > 0; --count) {
    const std::string target = record.text();
    result.c_signatures[target] = record.texts();
  }
  while (!record.done())
    result.includes.push_back({paths.to_local(record.view()), record.number() != 0});
  // In place, since fresh pages for a copy of a large object would be a sixth of a hit's time.
  entry.erase(0, product.data() - entry.data()).resize(product.size());
  result.product = std::move(entry);
  return result;
}

// The profile, and the variables that it may read.
void add_profile(const CompileJob& job, const PortablePaths& paths, Key& key) {
  const std::string profile = try_read_file(job.nvcc.parent_path() / "nvcc.profile").value_or("");
  key.add("`nvcc.profile`", profile);
  for (const std::string_view word : split(profile, " \t\r\n$()+?="))
    if (const auto value = toolkit::variable_of(std::string(word), job.environment);
        value && word != "PATH")
      key.add_variable(paths.to_portable(std::string(word) + '=' + *value));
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
  for (const char* name : {"cudafe++", "ptxas", "tileiras", "fatbinary"})
    if (const auto program = find_program(name, path)) programs.push_back(*program);
  for (const std::string& name : Arguments{"gcc", "as", host_compiler}) {
    for (const std::string_view folder : split(path, ":")) {
      const auto program = find_program(name, std::string(folder));
      if (program && std::ranges::count(programs, program->native()) == 0)
        programs.push_back(*program);
    }
  }
  return programs;
}

Key direct_key(const CompileJob& job, const toolkit::NvccCommand& command,
               const PortablePaths& paths) {
  Key key("direct");
  // Fast mode leaves some warnings out, so the modes do not share results.
  key.add("the mode", to_string(job.mode)).add("the module's name", job.module_id);
  if (job.skips_ptx_check) key.add("leaving out the check of the PTX", "");
  if (job.wants_c_signatures) key.add("reading the kernels' signatures", "");
  for (const Target& target : job.left_out) key.add("leaving out " + to_string(target), "");
  key.add("the path of nvcc", paths.to_portable(job.nvcc.native()));
  key.add("the working folder", paths.to_portable(job.directory.native()));
  key.add("CUBINET_BASE_DIR", paths.to_portable(job.root.native()));
  for (Arguments flag : command.flags) {
    for (std::string& word : flag) word = paths.to_portable(word);
    key.add_flag(flag);
  }
  for (const std::string& text : command.option_texts)
    if (!text.empty()) key.add("the text of a response file or variable", paths.to_portable(text));
  for (const auto* variables : {&command.nvcc_variables, &command.surroundings})
    for (const std::string& variable : *variables) key.add_variable(paths.to_portable(variable));
  add_profile(job, paths, key);
  for (const std::string& program : programs_on_path(job, command))
    key.add(fmt::format("the `{}` on PATH", fs::path(program).filename()),
            paths.to_portable(program));
  // They choose the compiler's shared libraries, and GCC's specs file.
  for (const std::string name : {"LD_LIBRARY_PATH", "LIBRARY_PATH"})
    key.add_variable(
        paths.to_portable(name + '=' + toolkit::variable_of(name, job.environment).value_or("")));
  return key;
}

// A temporary folder counts as the same place in every build.
Digest location_of(const CompileJob& job, const toolkit::NvccCommand& command,
                   const std::string& base) {
  PortablePaths temporary;
  for (const auto& [folder, fixed_name] : job.temporary_folders) temporary.add(folder, fixed_name);
  Hasher hasher;
  for (const std::string& path : Arguments{job.directory, settings().text("PWD"), base,
                                           real_path(job.directory / command.source)})
    hasher.add(temporary.to_portable(path));
  return hasher.finish();
}

Reads reads_of(const CompileResult& result, const Compilation& compilation, const Graph& graph,
               const std::vector<toolkit::PreprocessedFacts>& facts) {
  const Toolset& tools = compilation.tools;
  std::set<std::string> opened{compilation.command.source};
  for (const auto& each : facts) opened.insert(each.opened.begin(), each.opened.end());
  // The launch stubs bring the host compiler more headers.
  for (const auto& [line, stage] : graph.results())
    if (stage.reads && compilation.plan.stages[line].tool == toolkit::Tool::host_compiler)
      opened.insert(stage.reads->sources.begin(), stage.reads->sources.end());

  Reads reads = tools.reads_of({opened.begin(), opened.end()});
  reads.tools = tools.files();
  reads.driver = tools.host.driver;
  reads.dated = toolkit::records_times(compilation.plan, compilation.job.root);
  std::set<std::string> watched(tools.host.absent.begin(), tools.host.absent.end());
  // ptxas dates the file that a `#line` names, and a warning quotes it.
  if (reads.dated || !result.messages.empty())
    for (const auto& each : facts)
      for (const std::string& file : each.named)
        if (!opened.contains(file)) watched.insert(file);
  reads.watched.assign(watched.begin(), watched.end());
  return reads;
}

// Two writers may lose one candidate between them, which costs only a miss.
std::string with_candidate(std::string_view newest, std::string_view candidates) {
  RecordReader older(candidates);
  RecordWriter list;
  list.add(newest);
  for (size_t count = 1; count < most_candidates && !older.done(); ++count)
    if (const std::string_view candidate = older.view(); candidate != newest) list.add(candidate);
  return list.bytes();
}

}  // namespace

struct DirectCache::Candidate {
  Digest location;
  Digest result;
  std::string_view snapshot;
  Arguments question;  // for the host compiler, if the snapshot does not cover it
  Digest answer;
  double seconds = 0;  // of CPU time that the compile took

  static Candidate read(std::string_view bytes) {
    RecordReader record(bytes);
    return {record.digest(), record.digest(), record.view(),
            record.texts(),  record.digest(), record.seconds()};
  }
  std::string bytes() const {
    return RecordWriter()
        .add(location)
        .add(result)
        .add(snapshot)
        .add(question)
        .add(answer)
        .add_seconds(seconds)
        .bytes();
  }
  // No machine runs a command that it has from a server.
  bool can_be_shared() const { return question.empty(); }
};

DirectCache::DirectCache(const CompileJob& job, const toolkit::NvccCommand& command, Store& store)
    : DirectCache(job, command, {job.directory, portable_paths_for(job, command), store}) {}

DirectCache::DirectCache(const CompileJob& job, const toolkit::NvccCommand& command,
                         Checkout checkout)
    : job_(job),
      command_(command),
      checkout_(std::move(checkout)),
      key_(direct_key(job, command, checkout_.paths)),
      location_(location_of(job, command, checkout_.paths.base())) {}

DirectCache DirectCache::without_folder_names() const {
  Checkout checkout = checkout_;
  size_t count = 0;
  for (const std::string& folder : movable_folders(job_, command_))
    checkout.paths.add(folder, std::to_string(count++));
  return {job_, command_, std::move(checkout)};
}

std::optional<CompileResult> DirectCache::find() const {
  std::string reason;  // that of the newest candidate which this checkout could use
  if (auto result = find_here(reason)) return result;
  if (std::string ignored; !movable_folders(job_, command_).empty())
    if (auto result = without_folder_names().find_here(ignored)) return result;
  if (auto result = find_remotely(reason)) return result;
  // The key is noted at every miss, so that a later one can be held against it.
  const std::string difference = key_.note_miss(
      (job_.directory / command_.source).lexically_normal().native(), checkout_.store);
  log(LogLevel::info, fmt::format("{}: cache miss: {}", command_.source,
                                  checkout_.paths.to_local(reason.empty() ? difference : reason)));
  return std::nullopt;
}

bool DirectCache::is_for_this_folder(const Candidate& candidate) const {
  return candidate.location == anywhere || candidate.location == location_;
}

std::optional<CompileResult> DirectCache::find_here(std::string& reason) const {
  const std::string entry = checkout_.store.get(key_.digest()).value_or("");
  for (RecordReader candidates(entry); !candidates.done();) {
    const Candidate candidate = Candidate::read(candidates.view());
    if (!is_for_this_folder(candidate)) continue;
    std::string change;
    if (auto result = recall(candidate, change)) return result;
    if (reason.empty()) reason = change;
  }
  if (reason.empty() && !entry.empty()) reason = another_folder;
  return std::nullopt;
}

std::optional<CompileResult> DirectCache::find_remotely(std::string& reason) const {
  std::optional<CompileResult> result;
  checkout_.store.get_remote(key_.digest(), [&](std::string_view entry) {
    for (RecordReader candidates(entry); !candidates.done();) {
      Candidate candidate = Candidate::read(candidates.view());
      if (!is_for_this_folder(candidate) || !candidate.can_be_shared()) continue;
      std::string change;
      if (const auto snapshot = adopt_snapshot(candidate.snapshot, checkout_, change)) {
        candidate.snapshot = *snapshot;
        result = recall(candidate, change);
        if (result) add_here(candidate);
      }
      if (result) return true;
      if (reason.empty()) reason = "in the remote cache, " + change;
    }
    if (reason.empty()) reason = std::string("in the remote cache, ") + another_folder;
    return false;
  });
  return result;
}

void DirectCache::add_here(const Candidate& candidate) const {
  Store& store = checkout_.store;
  store.put(key_.digest(),
            with_candidate(candidate.bytes(), store.get(key_.digest()).value_or("")));
}

std::optional<CompileResult> DirectCache::recall(const Candidate& candidate,
                                                 std::string& change) const {
  const PortablePaths& paths = checkout_.paths;
  std::optional<Reads> reads = check_snapshot(candidate.snapshot, checkout_, change);
  if (!reads) return std::nullopt;
  Arguments question = candidate.question;
  for (std::string& word : question) word = paths.to_local(word);
  std::optional<std::string> stored = checkout_.store.get_shared(candidate.result);
  if (!stored) {
    change = "its earlier result was evicted";
  } else if (candidate.location == anywhere && reads_beside_base(*reads, paths.base())) {
    change = "it reads a folder whose name starts like this checkout's";
  } else if (!question.empty() && toolkit::ask_again(question, job_, paths) != candidate.answer) {
    change = fmt::format("`{}` runs other commands", question[0]);
  } else {
    CompileResult result = decode(std::move(*stored), paths);
    result.tools = std::move(reads->tools);
    result.cost = {candidate.seconds, candidate.seconds};
    return result;
  }
  return std::nullopt;
}

// The key was made from response files, the profile and PATH before nvcc read them.
bool DirectCache::key_still_holds() const {
  try {
    const auto command =
        toolkit::read_nvcc_command(job_.arguments, job_.directory, job_.environment);
    return direct_key(job_, command, checkout_.paths).digest() == key_.digest();
  } catch (const toolkit::NotUnderstood&) {
    return false;
  }
}

void DirectCache::add(const CompileResult& result, const Compilation& compilation,
                      const Graph& graph,
                      const std::vector<toolkit::PreprocessedFacts>& facts) const {
  if (!compilation.tools.wrapped.empty()) return;
  for (const toolkit::TemporaryFolder& folder : job_.temporary_folders) {
    if (!has_in_strings(facts, folder.path)) continue;
    log(LogLevel::info, fmt::format("{}: not kept for a direct hit: a string in it names `{}`",
                                    command_.source, folder.path));
    return;
  }
  const std::string& base = checkout_.paths.base();
  const Reads reads = reads_of(result, compilation, graph, facts);
  const bool portable =
      is_portable(compilation, graph, facts, base) && !reads_beside_base(reads, base);
  if (std::ranges::any_of(facts, &toolkit::PreprocessedFacts::reads_the_clock) ||
      !keep(result, reads, compilation, portable, /*shares=*/true)) {
    log(LogLevel::info, command_.source +
                            ": not kept for a direct hit: it depends on more than its files, as "
                            "`__TIME__` does, or one changed meanwhile");
  } else if (holds_if_headers_move(result, reads, compilation, facts)) {
    without_folder_names().keep(result, reads, compilation, portable, /*shares=*/false);
  }
}

bool DirectCache::keep(const CompileResult& result, const Reads& reads,
                       const Compilation& compilation, bool is_portable, bool shares) const {
  const auto snapshot =
      key_still_holds() ? take_snapshot(reads, compilation.tools.read_at, checkout_) : std::nullopt;
  if (!snapshot) return false;
  const PortablePaths& paths = checkout_.paths;
  Store& store = checkout_.store;
  const std::string encoded = encode(result, paths);
  const Digest result_key = Key("result").add("contents", encoded).digest();

  const toolkit::HostProbe& host = compilation.tools.host;
  Arguments question = host.must_be_asked_again ? host.question : Arguments();
  for (std::string& word : question) word = paths.to_portable(word);
  const Candidate newest{is_portable ? anywhere : location_,
                         result_key,
                         *snapshot,
                         question,
                         host.answer,
                         result.cost.total};
  if (shares && newest.can_be_shared()) {
    store.put_shared(result_key, encoded);
    store.update_remote(key_.digest(), std::bind_front(with_candidate, newest.bytes()));
  } else {
    store.put(result_key, encoded);
  }
  add_here(newest);
  return true;
}

}  // namespace cubinet::compile
