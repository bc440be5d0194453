#include "audit/code/body.h"

#include <set>
#include <vector>

namespace cubinet::audit {
namespace {

using Kind = Step::Kind;

constexpr size_t most_steps = 1 << 16;
// Code this long that can end normally is doing more than printing a message.
constexpr size_t longest_message = 512;
constexpr int deepest_call = 8;

class Walk {
 public:
  explicit Walk(Program& program) : program_(program) {}

  Body run(Address entry) {
    if (explore(entry, 0)) finishes_ = true;
    if (settled()) return Body::works;
    if (!finishes_ && asserts_) return Body::asserts;
    if (!finishes_ && traps_) return Body::traps;
    if (effect_ || stores_ || asserts_ || traps_) return Body::may_work;
    if (unclear_ || !finishes_) return prints_ ? Body::may_work : Body::unclear;
    return prints_ ? Body::prints : Body::empty;
  }

 private:
  // Whether the answer is `works`, whatever the other paths hold.
  bool settled() const {
    const bool does_work = stores_ || (effect_ && steps_ > longest_message);
    return steps_ > most_steps || (finishes_ && does_work);
  }

  // Returns whether the function can return.
  bool explore(Address entry, int depth) {
    bool returns = false;
    std::vector<Address> pending{entry};
    std::set<uint32_t> branches_seen;
    while (!pending.empty() && !settled()) {
      Address address = pending.back();
      pending.pop_back();
      for (; !settled(); ++address.instruction, ++steps_) {
        const Step step = program_.step(address);
        if (step.kind == Kind::branch) {
          if (!branches_seen.insert(address.instruction).second) break;
          // A loop can be a kernel's whole purpose, as in one that waits.
          unclear_ |= step.target.instruction <= address.instruction;
          // The target comes first: it is the short way to an exit.
          if (step.conditional) pending.push_back({address.function, address.instruction + 1});
          pending.push_back(step.target);
          break;
        }
        returns |= step.kind == Kind::leave;
        if (!goes_on(step, depth) && !step.conditional) break;
      }
      ++steps_;
    }
    return returns;
  }

  // Notes what the step does, and returns whether the next instruction follows it.
  bool goes_on(const Step& step, int depth) {
    switch (step.kind) {
      case Kind::inert:
        return true;
      case Kind::unclear:
        return unclear_ = true;
      case Kind::effect:
        return effect_ = true;
      case Kind::store:
        return stores_ = true;
      case Kind::print:
        return prints_ = true;
      case Kind::call:
        return depth < deepest_call ? explore(step.target, depth + 1) : goes_on(Step(), depth);
      case Kind::assertion:
        asserts_ = true;
        return false;
      case Kind::trap:
        traps_ = true;
        return false;
      case Kind::opaque:
        effect_ = true;
        [[fallthrough]];
      case Kind::exit:
        finishes_ = true;
        return false;
      default:
        return false;
    }
  }

  Program& program_;
  size_t steps_ = 0;
  bool finishes_ = false;
  bool unclear_ = false;
  bool effect_ = false;
  bool stores_ = false;
  bool prints_ = false;
  bool asserts_ = false;
  bool traps_ = false;
};

}  // namespace

std::string_view to_string(Body body) {
  constexpr std::string_view names[] = {"absent",  "empty",   "prints", "traps",
                                        "asserts", "unclear", "acts",   "works"};
  return names[static_cast<size_t>(body)];
}

Step::Kind external_call(std::string_view symbol) {
  if (symbol == "vprintf") return Kind::print;
  return symbol == "__assertfail" ? Kind::assertion : Kind::effect;
}

Body classify(Program& program, Address entry) { return Walk(program).run(entry); }

}  // namespace cubinet::audit
