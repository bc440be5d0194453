#include "compile/kernel_assembly.h"

#include <algorithm>
#include <atomic>

#include "compile/cache/record.h"
#include "compile/fast_mode.h"
#include "compile/kernels/ptx_pieces.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// Both pieces are assembled, so beyond this share of the code a splice saves nothing.
constexpr double largest_edited_share = 0.45;
// Each run of ptxas pays for the stubs, so a piece should be worth a second or so.
constexpr size_t least_ptx_per_piece = 1'000'000;
constexpr double largest_share_of_a_piece = 0.8;

// Those under which ptxas treats each kernel by itself, and says nothing unless it warns.
bool allows_splicing(const toolkit::StageArgument& argument) {
  using enum toolkit::StageOption;
  if (argument.option == operand || argument.option == output || argument.option == target)
    return true;
  return is_in(
      " -m64 -O1 -O2 -O3 --fmad -fmad -maxrregcount --maxrregcount -dlcm --def-load-cache -dscm"
      " --def-store-cache -w --disable-warnings -Werror --warning-as-error -warn-spills"
      " --warn-on-spills -warn-lmem-usage --warn-on-local-memory-usage -warn-double-usage"
      " --warn-on-double-precision-use -suppress-stack-size-warning --suppress-stack-size-warning ",
      argument.name);
}

// Why ptxas must see the whole PTX, or empty.
std::string obstacle_to_splicing(const toolkit::Stage& ptxas, const Action& action) {
  if (!action.program.digest) return "ptxas is not cached";
  for (const toolkit::StageArgument& argument : ptxas.parse())
    if (!allows_splicing(argument)) return fmt::format("option `{}`", argument.name);
  return "";
}

Action with_ptx(Action ptxas, std::string ptx) {
  ptxas.inputs[0].second = make_file(std::move(ptx));
  return ptxas;
}

class KernelAssembler {
 public:
  KernelAssembler(const Compilation& compilation, const Action& whole)
      : compilation_(compilation),
        store_(compilation.executor.store()),
        whole_(whole),
        spliced_(whole),
        ptx_(whole.inputs[0].second->bytes),
        base_key_(key_of_base()) {
    spliced_.facts.emplace_back("the way it was assembled", "spliced");
  }

  // A trial is there to be compared with the exact step, whose result it therefore does not take.
  ActionResult assemble(bool is_trial) {
    Executor& executor = compilation_.executor;
    std::optional<ActionResult> result = is_trial ? std::nullopt : executor.find(whole_);
    if (!result) result = executor.find(spliced_);
    if (!result) result = splice_or_run();
    if (result->is_clean() && result->outputs[0]) keep_as_base(*result);
    return std::move(*result);
  }

 private:
  // One source may be compiled in several ways, each of which should keep a base of its own.
  Digest key_of_base() const {
    const PortablePaths checkout(compilation_.job.root);
    Key key = with_ptx(whole_, "").key();
    key.add("the folder of the base", checkout.to_portable(compilation_.job.directory.native()));
    key.add("the source of the base", checkout.to_portable(compilation_.command.source));
    for (const toolkit::StageArgument& argument : compilation_.plan.stages.front().parse())
      if (argument.option == toolkit::StageOption::define)
        key.add("a macro of the base", checkout.to_portable(argument.value));
    return key.digest();
  }

  void keep_as_base(const ActionResult& result) {
    if (any_changed_since(whole_.program.files, whole_.program.read_at)) return;
    RecordWriter base;
    base.add(ptx_).add(result.outputs[0]->bytes);
    // After a hit, whoever made the result has shared it as a base too.
    if (!result.cached)
      store_.put_shared(base_key_, base.bytes());
    else if (store_.get(base_key_) != base.bytes())
      store_.put(base_key_, base.bytes());
  }

  ActionResult splice_or_run() {
    std::string reason;
    try {
      return keep_as_spliced(splice(), "cubin spliced");
    } catch (const MustAssembleWhole& refusal) {
      reason = refusal.what();
    }
    // Pieces that failed to join have doubled the cost, so they get one try for each source.
    const Digest failed = Hasher().add(base_key_).add("its pieces did not join").finish();
    try {
      if (const size_t count = pieces_worth_making();
          count > 1 && !has_run_ptxas_ && !store_.get(failed))
        return keep_as_spliced(assemble_side_by_side(count), "cubin joined from pieces");
    } catch (const MustAssembleWhole& refusal) {
      reason = refusal.what();
      if (has_run_ptxas_) store_.put(failed, reason);
    }
    count_in_fast_mode(compilation_, "assembled whole: " + reason);
    return compilation_.run(whole_);
  }

  ActionResult keep_as_spliced(std::string cubin, std::string_view how) {
    ActionResult result{.outputs = {make_file(std::move(cubin))}};
    compilation_.executor.remember(spliced_, result);
    count_in_fast_mode(compilation_, how);
    return result;
  }

  size_t pieces_worth_making() const {
    if (compilation_.job.mode == Mode::verify) return 2;  // so that there is a join to verify
    return std::min(compilation_.jobs_for_each(toolkit::Tool::ptxas),
                    ptx_.size() / least_ptx_per_piece);
  }

  std::string assemble_side_by_side(size_t count) {
    PtxDivision division = divide_into_pieces(ptx_, count);
    if (division.pieces.size() < 2 || division.largest_share > largest_share_of_a_piece)
      throw MustAssembleWhole("the kernels cannot be shared out evenly");
    std::vector<AssembledPiece> pieces(division.pieces.size());
    const File stubs = assemble_piece(std::move(division.stubs));
    const auto assemble_one = [&](size_t i) {
      PtxDivision::Piece& piece = division.pieces[i];
      pieces[i] = {piece.kernels,
                   assemble_piece(std::move(piece.ptx), Action::Keep::nothing)->bytes};
    };
    parallel_for(pieces.size(), assemble_one, pieces.size());
    return join_cubins(stubs->bytes, pieces);
  }

  std::string splice() {
    const std::optional<std::string> base = store_.get_shared(base_key_);
    if (!base) throw MustAssembleWhole("no earlier cubin");
    RecordReader record(*base);
    const std::string_view old_ptx = record.view();
    const std::string_view old_cubin = record.view();
    if (old_ptx == ptx_) throw MustAssembleWhole("the PTX is unchanged");

    PtxPieces pieces = cut_pieces(old_ptx, ptx_);
    if (pieces.share > largest_edited_share)
      throw MustAssembleWhole("the edit reaches much of the code");
    const File new_piece = assemble_piece(std::move(pieces.new_piece));
    const File old_piece = assemble_piece(std::move(pieces.old_piece));
    return splice_cubin(old_cubin, old_piece->bytes, new_piece->bytes, pieces.scope);
  }

  File assemble_piece(std::string ptx, Action::Keep keep = Action::Keep::success) {
    Action piece = with_ptx(whole_, std::move(ptx));
    piece.keep = keep;
    has_run_ptxas_ = true;
    const ActionResult result = compilation_.run(piece);
    if (!result.is_clean() || !result.outputs[0]) throw MustAssembleWhole("for ptxas's messages");
    return result.outputs[0];
  }

  const Compilation& compilation_;
  Store& store_;
  const Action& whole_;
  Action spliced_;
  std::string_view ptx_;
  Digest base_key_;
  std::atomic<bool> has_run_ptxas_ = false;
};

}  // namespace

std::optional<ActionResult> assemble_by_kernel(const Step& step, Graph& graph,
                                               const Compilation& compilation) {
  const toolkit::Stage& ptxas = step.stage;
  // Without an output, ptxas only checks the PTX.
  if (ptxas.inputs.size() == 1 && ptxas.outputs.size() == 1) {
    Action whole = compilation.action_for(ptxas, graph);
    // So that a trial which runs ptxas on the exact step's PTX shares that step's run.
    const std::string scratch(toolkit::scratch_placeholder);
    for (std::string& argument : whole.keyed_arguments.value())
      argument = replace_all(argument, scratch + step.prefix, scratch);
    if (const std::string obstacle = obstacle_to_splicing(ptxas, whole); !obstacle.empty()) {
      count_in_fast_mode(compilation, "assembled whole: " + obstacle);
    } else {
      ActionResult result = KernelAssembler(compilation, whole).assemble(!step.prefix.empty());
      if (!result.ok() || result.outputs[0]) return result;
    }
  }
  graph.add(step.plain());
  return std::nullopt;
}

}  // namespace cubinet::compile
