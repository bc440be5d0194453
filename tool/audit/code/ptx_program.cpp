// Decodes the PTX instructions that tell a stub from real code.

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>

#include "audit/code/body.h"
#include "formats/ptx.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using Kind = Step::Kind;

constexpr std::string_view inert_operations[] = {
    "add",  "and",  "bar",    "barrier", "cvt", "cvta", "griddepcontrol",
    "ld",   "mad",  "membar", "mov",     "mul", "not",  "or",
    "selp", "setp", "shl",    "shr",     "sub", "xor"};

constexpr std::string_view effects[] = {"cp",        "discard",  "mbarrier",  "multimem",
                                        "nanosleep", "prefetch", "stmatrix",  "sured",
                                        "sust",      "tcgen05",  "tensormap", "wmma"};

Kind kind_of(std::string_view opcode) {
  const std::string_view operation = opcode.substr(0, opcode.find('.'));
  if (std::ranges::binary_search(inert_operations, operation)) return Kind::inert;
  if (operation == "st") {
    if (contains(opcode, ".global") || contains(opcode, ".shared")) return Kind::store;
    return contains(opcode, ".local") || contains(opcode, ".param") ? Kind::inert : Kind::effect;
  }
  if (std::ranges::binary_search(effects, operation)) return Kind::effect;
  if (operation == "atom" || operation == "red") return Kind::store;
  if (operation == "trap" || operation == "brkpt") return Kind::trap;
  if (operation == "exit") return Kind::exit;
  if (operation == "ret") return Kind::leave;
  if (operation == "bra") return Kind::branch;
  if (operation == "call") return Kind::call;
  return operation == "brx" ? Kind::opaque : Kind::unclear;
}

// Returns the operands, and leaves `text` after the statement's semicolon.
std::string_view take_operands(std::string_view& text) {
  const std::string_view start = text;
  for (std::string_view token; !(token = formats::take_ptx_token(text)).empty() && token != ";";) {
  }
  return start.substr(0, start.size() - text.size());
}

// Labels are local to their block, and inlined assembly repeats them.
class Labels {
 public:
  void open_block() { blocks_.emplace_back(); }
  void define(std::string_view label, uint32_t at) { blocks_.back().defined[label] = at; }
  void use(std::string_view label, size_t step) { blocks_.back().uses.emplace_back(label, step); }

  void close_block(std::vector<Step>& steps) {
    const Block block = std::move(blocks_.back());
    blocks_.pop_back();
    for (const auto& [label, step] : block.uses) {
      if (const auto found = block.defined.find(label); found != block.defined.end())
        steps[step].target.instruction = found->second;
      else if (!blocks_.empty())
        use(label, step);
    }
  }
  size_t depth() const { return blocks_.size(); }

 private:
  struct Block {
    std::unordered_map<std::string_view, uint32_t> defined;
    std::vector<std::pair<std::string_view, size_t>> uses;
  };
  std::vector<Block> blocks_;
};

bool take_colon(std::string_view& text) {
  std::string_view rest = text;
  if (formats::take_ptx_token(rest) != ":") return false;
  text = rest;
  return true;
}

class PtxProgram : public Program {
 public:
  explicit PtxProgram(std::string_view text)
      : functions_(formats::read_ptx_functions(text)), decoded_(functions_.size()) {
    for (uint32_t i = 0; i < functions_.size(); ++i) by_symbol_.emplace(functions_[i].symbol, i);
  }

  void visit_kernels(const KernelVisitor& visit) {
    for (uint32_t i = 0; i < functions_.size(); ++i)
      if (functions_[i].is_kernel)
        visit(functions_[i].symbol, body_of(i), functions_[i].body.size());
  }

  Step step(Address address) override {
    auto& steps = decoded_[address.function];
    if (!steps) steps = decode(address.function);
    return address.instruction < steps->size() ? (*steps)[address.instruction] : Step();
  }

 private:
  Body body_of(uint32_t function) {
    // Most kernels are long and cannot fail, and need no decoding.
    constexpr size_t long_body = 4096;
    const std::string_view body = functions_[function].body;
    const auto may_fail = [&] {
      return search(body, "trap;") || search(body, "brkpt") || search(body, "call");
    };
    if (body.size() > long_body && search(body, "st.global") && !may_fail()) return Body::works;
    const Body result = classify(*this, {function, 0});
    decoded_[function].reset();
    return result;
  }

  std::vector<Step> decode(uint32_t function) const {
    constexpr size_t deepest_block = 64;
    std::vector<Step> steps;
    Labels labels;
    labels.open_block();
    bool conditional = false;
    std::string_view text = functions_[function].body;
    for (std::string_view token; !(token = formats::take_ptx_token(text)).empty();) {
      if (token == "{") {
        if (labels.depth() == deepest_block) return {};
        labels.open_block();
      } else if (token == "}") {
        if (labels.depth() == 1) return {};
        labels.close_block(steps);
      } else if (token == "@") {
        conditional = true;
        if (formats::take_ptx_token(text) == "!") formats::take_ptx_token(text);
      } else if (token == ".loc") {  // the one directive with no semicolon
        text.remove_prefix(std::min(text.find('\n'), text.size()));
      } else if (token.starts_with('.')) {
        take_operands(text);
      } else if (take_colon(text)) {
        labels.define(token, static_cast<uint32_t>(steps.size()));
      } else if (token != ";") {
        Step step{kind_of(token), false, {function, INT32_MAX}};
        std::string_view operands = take_operands(text);
        if (step.kind == Kind::branch) labels.use(formats::take_ptx_token(operands), steps.size());
        if (step.kind == Kind::call) step = decode_call(operands);
        step.conditional = std::exchange(conditional, false);
        steps.push_back(step);
      }
    }
    steps.push_back({Kind::leave});
    labels.close_block(steps);
    return steps;
  }

  Step decode_call(std::string_view operands) const {
    std::string_view callee = formats::take_ptx_token(operands);
    if (callee == "(") {  // the results
      while (!callee.empty() && callee != ")") callee = formats::take_ptx_token(operands);
      formats::take_ptx_token(operands);
      callee = formats::take_ptx_token(operands);
    }
    const auto found = by_symbol_.find(callee);
    if (found == by_symbol_.end()) return {external_call(callee)};
    return {Kind::call, false, {found->second, 0}};
  }

  std::vector<formats::PtxFunction> functions_;
  std::unordered_map<std::string_view, uint32_t> by_symbol_;
  std::vector<std::optional<std::vector<Step>>> decoded_;
};

}  // namespace

void classify_ptx_kernels(std::string_view text, const KernelVisitor& visit) {
  PtxProgram(text).visit_kernels(visit);
}

}  // namespace cubinet::audit
