#include "compile/pipeline.h"

#include <algorithm>
#include <set>

#include "compile/compilation.h"
#include "compile/direct_cache.h"
#include "compile/narrowing.h"
#include "compile/relocation.h"
#include "compile/split_cicc.h"
#include "toolkit/stand_ins.h"
#include "toolkit/wrapper.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::NotUnderstood;
using toolkit::Stage;
using toolkit::Tool;

constexpr const char* nvcc_is_a_wrapper = "nvcc is a wrapper whose effect is not known";

// One job on its way from a command line to a result. Its graph keeps it alive.
class Driver : public std::enable_shared_from_this<Driver> {
 public:
  Driver(Compilation compilation, Pipeline::Done done)
      : compilation_(std::move(compilation)), done_(std::move(done)) {}

  void start(JobPool& pool, int priority) {
    std::shared_ptr<Graph> graph;
    try {
      unwrap_nvcc();
      command_ = toolkit::read_nvcc_command(job_.arguments, job_.directory, job_.environment);
      relocate_if_isolated(job_, command_);
      direct_.emplace(job_, command_, store_);
      if (std::optional<CompileResult> hit = direct_->find()) {
        store_.count(counter::direct_hits);
        deliver(std::move(*hit));
        return;
      }
      make_plan();
      graph = make_graph(pool, priority);
    } catch (const NotUnderstood& reason) {
      give_up(reason.what());
      return;
    }
    graph->start([self = shared_from_this()](const Graph& ended) { self->finish(ended); });
  }

 private:
  void unwrap_nvcc() {
    auto call = toolkit::unwrap({job_.nvcc, job_.arguments, job_.environment});
    if (!call || toolkit::is_compiler_cache(call->program)) throw NotUnderstood(nvcc_is_a_wrapper);
    job_.nvcc = std::move(call->program);
    job_.arguments = std::move(call->arguments);
    job_.environment = std::move(call->environment);
    scripts_ = std::move(call->scripts);
  }

  // From compute_90 on, ptxas checks the PTX that `-ptx` has written.
  bool checks_product(const Stage& stage) const {
    return std::ranges::count(stage.inputs, plan_.product) > 0;
  }

  void make_plan() {
    // A hit needs no such check, since its snapshot holds the program.
    if (!toolkit::is_nvidias_own(job_.nvcc)) throw NotUnderstood(nvcc_is_a_wrapper);
    plan_ = toolkit::read_stage_plan(toolkit::run_dryrun(job_, command_), job_, command_);
    relocate_plan(plan_, job_);
    leave_out(plan_, job_.left_out);
    if (job_.skips_ptx_check)
      std::erase_if(plan_.stages, [&](const Stage& stage) { return checks_product(stage); });
    if (plan_.module_id_file().empty()) throw NotUnderstood("unknown pipeline: no module id");
    compilation_.tools = identify_tools(job_, plan_, direct_->checkout());
    // A wrapper may act on the object's name, or write other files beside it.
    if (compilation_.tools.wrapped.contains(Tool::host_compiler))
      plan_.write_object_to(command_.output);
  }

  std::shared_ptr<Graph> make_graph(JobPool& pool, int priority) {
    std::shared_ptr<Graph> graph = compilation_.make_graph(pool, priority);
    if (!job_.module_id.empty()) graph->put(plan_.module_id_file(), make_file(job_.module_id));
    if (job_.on_progress)
      graph->on_result = [this](const Step& step, size_t done) {
        job_.on_progress(static_cast<double>(done) / static_cast<double>(plan_.stages.size()),
                         fmt::format("{} {}", step.stage.tool, step.stage.target));
      };
    facts_.resize(plan_.stages.size());
    for (size_t line = 0; line < plan_.stages.size(); ++line)
      if (plan_.stages[line].tool == Tool::preprocessor)
        graph->add({{.inputs = plan_.stages[line].outputs},
                    line,
                    [this](const Step& step, const Graph& files) {
                      examine(files.get(step.stage.inputs[0]), facts_[step.line]);
                      return std::nullopt;
                    }});
    return graph;
  }

  void examine(const File& preprocessed, toolkit::PreprocessedFacts& facts) const {
    if (preprocessed)
      facts = toolkit::examine_preprocessed(preprocessed->bytes, direct_->checkout().paths.base());
    if (facts.embeds_files) throw NotUnderstood("assembly that reads a file");
    if (facts.opened.empty()) throw NotUnderstood("no line markers");
    for (const std::string& file : facts.opened)
      if (file.starts_with('/') && toolkit::is_stream(file))
        throw NotUnderstood("input from a stream");
  }

  void finish(const Graph& graph) {
    if (graph.not_understood()) {
      give_up(*graph.not_understood());
      return;
    }
    const Toolset& tools = compilation_.tools;
    CompileResult result{
        .messages = {plan_.warnings}, .includes = {{command_.source}}, .tools = tools.files()};
    std::set<std::string> listed{command_.source};
    size_t line = 0;
    for (; line < plan_.stages.size() && result.status == 0; ++line) {
      const ActionResult& stage = graph.results().at(line);
      // Its messages would name our scratch file, and nvcc would leave the PTX behind.
      if (checks_product(plan_.stages[line]) && !stage.is_clean()) {
        give_up("ptxas has remarks on the output of -ptx");
        return;
      }
      result.status = stage.status;
      result.out += stage.out;
      result.cost += stage.cost;
      result.messages.push_back(stage.err);
      for (const toolkit::Include& include : facts_[line].includes)
        if (listed.insert(include.path).second) result.includes.push_back(include);
    }
    std::erase(result.messages, "");
    if (result.status != 0) {
      const auto failed = plan_.stages.begin() + static_cast<ptrdiff_t>(line - 1);
      result.failed_target = failed->target;
      result.preprocessed =
          std::ranges::count(failed, plan_.stages.end(), Tool::preprocessor, &Stage::tool) == 0;
    }
    if (!tools.wrapped.empty()) result.wrapper = tools.wrapped.begin()->second;
    result.wrote_output = plan_.product.empty();
    if (result.status == 0 && !result.wrote_output) {
      result.product = graph.get(plan_.product)->bytes;
      if (job_.wants_c_signatures) result.c_signatures = c_signatures_in(graph);
      direct_->add(result, compilation_, graph, facts_);
    }
    store_.count(result.status == 0 ? counter::staged : counter::failed);
    deliver(std::move(result));
  }

  toolkit::SignaturesByTarget c_signatures_in(const Graph& graph) const {
    toolkit::SignaturesByTarget signatures;
    for (const Stage& stage : plan_.stages)
      if (stage.tool == Tool::cicc && index_of_stubs(stage))
        if (const File stubs = graph.get(stage.file_of(toolkit::StageOption::stub_file)))
          signatures[stage.target] = toolkit::read_c_signatures(stubs->bytes);
    return signatures;
  }

  void deliver(CompileResult result) const {
    result.command = command_;
    append(result.tools, scripts_);
    done_(std::move(result));
  }

  void give_up(const std::string& reason) const { deliver({.not_understood = reason}); }

  Compilation compilation_;
  CompileJob& job_ = compilation_.job;
  toolkit::NvccCommand& command_ = compilation_.command;
  toolkit::StagePlan& plan_ = compilation_.plan;
  Store& store_ = compilation_.executor.store();
  const Pipeline::Done done_;
  std::vector<std::string> scripts_;
  std::optional<DirectCache> direct_;
  std::vector<toolkit::PreprocessedFacts> facts_;  // by line; empty but for the preprocessor's
};

}  // namespace

void Pipeline::add(CompileJob job, Done done) {
  const int priority = -Graph::priorities * jobs_added_++;
  auto driver =
      std::make_shared<Driver>(Compilation{executor_, sccache_, std::move(job)}, std::move(done));
  pool_.add([this, driver, priority] { driver->start(pool_, priority); }, priority);
}

}  // namespace cubinet::compile
