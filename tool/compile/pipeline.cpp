#include "compile/pipeline.h"

#include <algorithm>
#include <memory>
#include <set>

#include "compile/cicc.h"
#include "compile/counters.h"
#include "compile/direct_cache.h"
#include "compile/narrowing.h"
#include "compile/preprocessor.h"
#include "compile/relocation.h"
#include "compile/verify_mode.h"
#include "compile/workbench.h"
#include "toolkit/preprocessed.h"
#include "toolkit/recorded_origins.h"
#include "toolkit/wrapper.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr int priorities_per_job = 8;
constexpr const char* nvcc_is_a_wrapper = "nvcc is a wrapper whose effect is not known";

// Longer chains of work start first.
int urgency(toolkit::Tool tool) {
  return static_cast<int>(toolkit::Tool::host_compiler) - static_cast<int>(tool);
}

void check_reads_only_files(const toolkit::PreprocessedFacts& facts) {
  if (facts.embeds_files) throw toolkit::NotUnderstood("assembly that reads a file");
  if (facts.opened.empty()) throw toolkit::NotUnderstood("no line markers");
  for (const std::string& file : facts.opened)
    if (file.starts_with('/') && toolkit::is_stream(file))
      throw toolkit::NotUnderstood("input from a stream");
}

// One job on its way through the pool. Each task that it adds there keeps it alive.
class Compilation : public std::enable_shared_from_this<Compilation> {
 public:
  Compilation(CompileJob job, Pipeline::Done done, Pipeline& pipeline, JobPool& pool, int priority)
      : job_(std::move(job)),
        done_(std::move(done)),
        store_(pipeline.store()),
        budget_(pipeline.budget()),
        sccache_(pipeline.sccache()),
        pool_(pool),
        priority_(priority) {}

  void start() {
    try {
      unwrap_nvcc();
      command_ = toolkit::read_nvcc_command(job_.arguments, job_.directory, job_.environment);
      site_.emplace(job_.directory, portable_paths_for(job_, command_), store_);
      direct_.emplace(job_, command_, *site_);
      if (auto hit = direct_->find()) {
        store_.count(counter::direct_hits);
        hit->command = std::move(command_);
        append(hit->tools, scripts_);
        done_(std::move(*hit));
        return;
      }
      // A hit needs no such check, since its snapshot holds the program.
      if (!toolkit::is_nvidias_own(job_.nvcc)) throw toolkit::NotUnderstood(nvcc_is_a_wrapper);
      prepare(toolkit::run_dryrun(job_, command_));
    } catch (const toolkit::NotUnderstood& reason) {
      give_up(reason.what());
      return;
    }
    const std::scoped_lock lock(mutex_);
    schedule_ready_stages();
  }

 private:
  struct Step {
    bool scheduled = false;
    std::optional<StageResult> result;
    toolkit::PreprocessedFacts facts;
  };

  void unwrap_nvcc() {
    std::optional<toolkit::Unwrapped> call =
        toolkit::unwrap({job_.nvcc, job_.arguments, job_.environment});
    if (!call) throw toolkit::NotUnderstood(nvcc_is_a_wrapper);
    job_.nvcc = std::move(call->program);
    job_.arguments = std::move(call->arguments);
    job_.environment = std::move(call->environment);
    scripts_ = std::move(call->scripts);
  }

  bool checks_product(const toolkit::Stage& stage) const {
    return std::ranges::count(stage.inputs, plan_.product) > 0;
  }

  void prepare(const std::string& dryrun) {
    plan_ = toolkit::read_stage_plan(dryrun, job_, command_);
    relocate_plan(plan_, job_);
    leave_out(plan_, job_.left_out);
    if (job_.skips_ptx_check)
      std::erase_if(plan_.stages,
                    [&](const toolkit::Stage& stage) { return checks_product(stage); });
    started_ = file_time_now();
    tools_ = identify_tools(job_, plan_, *site_);
    // A wrapper may act on the object's name, or write other files beside it.
    if (tools_.wrapped.contains(toolkit::Tool::host_compiler))
      plan_.write_object_to(command_.output);
    workbench_.emplace(job_, command_, plan_, tools_, *site_, budget_, sccache_, started_);
    if (job_.mode != Mode::exact) {
      fast_.emplace(*workbench_);
      fast_preprocessor_.emplace(*workbench_, command_.source, tools_, *site_, started_);
    }
    steps_.resize(plan_.stages.size());
    first_failure_ = steps_.size();
    module_id_file_ = std::ranges::find(plan_.stages, toolkit::Tool::cicc, &toolkit::Stage::tool)
                          ->file_of(toolkit::StageOption::module_id_file);
    if (module_id_file_.empty()) throw toolkit::NotUnderstood("unknown pipeline: no module id");
    if (!job_.module_id.empty()) {
      workbench_->write(module_id_file_, job_.module_id);
      available_.insert(module_id_file_);
    }
  }

  // nvcc stops at its first failure, so the stages before that one must still be heard.
  void schedule_ready_stages() {
    for (size_t index = 0; index < first_failure_ && !not_understood_; ++index) {
      const toolkit::Stage& stage = plan_.stages[index];
      const auto is_available = [&](const std::string& file) { return available_.contains(file); };
      if (steps_[index].scheduled || !std::ranges::all_of(stage.inputs, is_available)) continue;
      steps_[index].scheduled = true;
      ++pending_;
      pool_.add([self = shared_from_this(), index] { self->take_step(index); },
                priority_ + urgency(stage.tool));
    }
  }

  void take_step(size_t index) {
    std::unique_lock lock(mutex_);
    if (index < first_failure_ && !not_understood_) {
      lock.unlock();
      try {
        StageResult result = run_stage(index);
        lock.lock();
        record(index, std::move(result));
      } catch (const toolkit::NotUnderstood& reason) {
        lock.lock();
        not_understood_ = reason.what();
      }
    }
    schedule_ready_stages();
    if (--pending_ > 0) return;
    lock.unlock();
    finish();
  }

  StageResult run_stage(size_t index) {
    const toolkit::Stage& stage = plan_.stages[index];
    StageResult result = result_of(stage);
    // Its messages would name our scratch file, and nvcc would leave the PTX behind.
    if (checks_product(stage) && !result.is_clean())
      throw toolkit::NotUnderstood("ptxas has remarks on the output of -ptx");
    if (!result.ok()) return result;
    if (stage.tool == toolkit::Tool::preprocessor) {
      steps_[index].facts = toolkit::examine_preprocessed(*result.outputs[0], site_->paths.base());
      check_reads_only_files(steps_[index].facts);
    }
    workbench_->publish(stage, result);
    for (size_t i = 0; i < result.outputs.size(); ++i)
      if (stage.outputs[i] == module_id_file_) module_id_ = result.outputs[i].value_or("");
    result.outputs.clear();
    return result;
  }

  StageResult result_of(const toolkit::Stage& stage) {
    if (stage.tool == toolkit::Tool::preprocessor && fast_) return preprocess_for_pruning(stage);
    // These two take less time to run than their large outputs take to store.
    if (stage.tool == toolkit::Tool::preprocessor || stage.tool == toolkit::Tool::fatbinary)
      return workbench_->execute(stage);
    if (stage.tool != toolkit::Tool::cicc || !fast_) return workbench_->run_cached(stage);
    StageResult fast = fast_->run(stage);
    if (job_.mode == Mode::fast) return fast;
    StageResult exact = workbench_->run_cached(stage);
    verify_fast_result(stage, exact, fast, *workbench_);
    exact.add_time_of(fast);
    return exact;
  }

  StageResult preprocess_for_pruning(const toolkit::Stage& stage) {
    const bool replays = fast_->prunes_output_of(stage);
    StageResult result = replays ? fast_preprocessor_->run(stage) : workbench_->execute(stage);
    if (!result.ok()) return result;
    if (!replays || job_.mode == Mode::fast) {
      fast_->add_source(stage, *result.outputs[0]);
      return result;
    }
    // The first run may only have recorded the headers, and it is a replay that needs checking.
    StageResult replayed = fast_preprocessor_->run(stage);
    if (!replayed.ok()) return replayed;
    fast_->add_source(stage, *replayed.outputs[0]);
    return workbench_->execute(stage);
  }

  void record(size_t index, StageResult result) {
    const toolkit::Stage& stage = plan_.stages[index];
    const std::string tool(to_string(stage.tool));
    store_.count(std::string(result.cached ? counter::stage_hit : counter::stage_run) + tool);
    const uint64_t now = microseconds_now();
    if (job_.on_stage)
      job_.on_stage(
          {command_.source, tool, stage.target, result.started != 0 ? result.started : now, now,
           result.cpu_seconds, result.cached},
          ++steps_done_, steps_.size());
    if (result.ok())
      available_.insert(stage.outputs.begin(), stage.outputs.end());
    else
      first_failure_ = std::min(first_failure_, index);
    steps_[index].result = std::move(result);
  }

  void give_up(const std::string& reason) {
    store_.count(std::string(counter::plain_nvcc) + reason);
    workbench_.reset();
    done_({.not_understood = reason});
  }

  void finish() {
    if (not_understood_) {
      give_up(*not_understood_);
      return;
    }
    CompileResult result{.command = command_, .messages = {plan_.warnings}, .tools = tools_.files};
    result.includes = {{command_.source}};
    std::set<std::string> listed{command_.source};
    std::set<std::string> opened{command_.source};
    for (size_t index = 0; index < steps_.size() && result.status == 0; ++index) {
      const Step& step = steps_[index];
      result.status = step.result->status;
      result.out += step.result->out;
      result.messages.push_back(step.result->err);
      if (result.status != 0) result.failed_target = plan_.stages[index].target;
      for (const toolkit::Include& include : step.facts.includes)
        if (listed.insert(include.path).second) result.includes.push_back(include);
      opened.insert(step.facts.opened.begin(), step.facts.opened.end());
      opened.insert(step.result->headers.begin(), step.result->headers.end());
    }
    std::erase(result.messages, "");
    result.preprocessed = std::none_of(
        plan_.stages.begin() + static_cast<ptrdiff_t>(first_failure_), plan_.stages.end(),
        [](const toolkit::Stage& stage) { return stage.tool == toolkit::Tool::preprocessor; });
    store_.count(result.status == 0 ? counter::staged : counter::failed);
    append(result.tools, scripts_);
    if (!tools_.wrapped.empty()) result.wrapper = tools_.wrapped.begin()->second;
    result.wrote_output = plan_.product.empty();
    if (result.status == 0 && !result.wrote_output) {
      result.product = workbench_->read(plan_.product);
      remember(result, opened);
    }
    workbench_.reset();
    done_(std::move(result));
  }

  void remember(const CompileResult& result, const std::set<std::string>& opened) const {
    if (!tools_.wrapped.empty() ||
        std::ranges::any_of(steps_, [](const Step& step) { return step.facts.reads_the_clock; }))
      return;
    Reads reads = tools_.reads_of({opened.begin(), opened.end()});
    reads.tools = tools_.files;
    reads.driver = tools_.host.driver;
    reads.dated = toolkit::records_times(plan_, job_.root);
    std::set<std::string> watched(tools_.host.absent.begin(), tools_.host.absent.end());
    // ptxas dates the file that a `#line` names, and a warning quotes it.
    if (reads.dated || !result.messages.empty())
      for (const Step& step : steps_)
        for (const std::string& file : step.facts.named)
          if (!opened.contains(file)) watched.insert(file);
    reads.watched.assign(watched.begin(), watched.end());
    direct_->add(result, reads, tools_.host, started_, is_portable(result.product));
  }

  // Line information names such a file by its absolute path.
  bool reaches_out_of_root() const {
    const auto is_outside = [&](const std::string& path) {
      return !path.starts_with('/') && !(job_.directory / path)
                                            .lexically_normal()
                                            .native()
                                            .starts_with((job_.root / "").native());
    };
    return is_outside(command_.source) || std::ranges::any_of(steps_, [&](const Step& step) {
             return std::ranges::any_of(step.facts.opened, is_outside);
           });
  }

  // Whether nvcc would make the same product in a checkout elsewhere.
  bool is_portable(std::string_view product) const {
    const std::string& base = site_->paths.base();
    if (base.empty() || toolkit::records_paths(plan_, job_.root) || search(product, base) ||
        toolkit::disguises_base(tools_.host.flags, base) ||
        std::ranges::any_of(steps_, [](const Step& step) { return step.facts.mentions_base; }))
      return false;
    if (!job_.root.empty()) return !toolkit::records_lines(plan_) || !reaches_out_of_root();
    return !has_internal_names(product) &&
           std::ranges::none_of(plan_.stages, [&](const toolkit::Stage& stage) {
             return stage.tool == toolkit::Tool::cicc &&
                    has_internal_names(
                        workbench_->read(stage.file_of(toolkit::StageOption::output)));
           });
  }

  // They hold the module id, which starts with a hash of the source's path.
  bool has_internal_names(std::string_view code) const {
    if (!module_id_.empty()) return search(code, module_id_.substr(0, 9));
    // For `-ptx`, cicc does not tell the id.
    return search(code, "_INTERNAL_") || search(code, "_GLOBAL__N_") ||
           search(code, "__nv_static_");
  }

  CompileJob job_;  // once started, that of the nvcc behind any scripts
  const Pipeline::Done done_;
  Store& store_;
  Budget& budget_;
  Sccache& sccache_;
  JobPool& pool_;
  const int priority_;

  std::vector<std::string> scripts_;
  toolkit::NvccCommand command_;
  std::optional<Site> site_;
  std::optional<DirectCache> direct_;
  toolkit::StagePlan plan_;
  FileTime started_ = 0;
  Toolset tools_;
  std::optional<Workbench> workbench_;
  std::optional<FastCicc> fast_;
  std::optional<FastPreprocessor> fast_preprocessor_;
  std::string module_id_file_;
  std::string module_id_;  // written by one stage, and read when all have ended

  std::mutex mutex_;
  std::vector<Step> steps_;
  std::set<std::string> available_;
  size_t pending_ = 0;
  size_t steps_done_ = 0;
  size_t first_failure_ = 0;
  std::optional<std::string> not_understood_;
};

}  // namespace

void Pipeline::add(CompileJob job, Done done) {
  const int priority = -priorities_per_job * jobs_added_++;
  auto compilation =
      std::make_shared<Compilation>(std::move(job), std::move(done), *this, pool_, priority);
  pool_.add([compilation] { compilation->start(); }, priority);
}

}  // namespace cubinet::compile
