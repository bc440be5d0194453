#include "compile/slice/reachability.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <unordered_map>
#include <utility>

#include "compile/slice/mentions.h"

namespace cubinet::compile {
namespace {

// CCCL has dozens of device variables that stay in the PTX although no code uses them. Their types
// are needed only for their size, and so without the functions that would reach half the library.
enum class Use : uint8_t { none, layout, full };

struct Node {
  const Declaration* declaration = nullptr;
  Node* owner = nullptr;  // of a member
  Use offered = Use::none;
  Use use = Use::none;
  bool is_waiting = false;
  bool is_forced = false;
  bool has_body = false;
  bool is_live = false;
  uint32_t cause = 0;
  std::optional<std::vector<Symbol>> classes;  // that it waits for
  std::vector<Declaration> member_declarations;
  std::vector<Node*> members;
};

Symbol name_of(const Declaration& function) {
  return function.names.empty() ? Symbol{word::operator_} : function.names[0];
}

class Reachability {
 public:
  Reachability(const Outline& outline, Breadth breadth)
      : outline_(outline),
        rules_(outline, breadth),
        is_mentioned_(outline.source.names.size()),
        is_called_(is_mentioned_.size()),
        is_device_member_(is_mentioned_.size()),
        is_active_(outline.namespaces.size()) {
    nodes_.reserve(outline.declarations.size());
    for (const Declaration& declaration : outline.declarations) nodes_.push_back({&declaration});
    is_active_[Namespaces::global] = true;
  }

  Reached run(const std::set<uint32_t>& tokens) {
    const Node compiler{.use = Use::full};
    for (const Mention& mention : mentions_by_the_compiler(outline_)) look_up(mention, compiler, 0);
    for (Node& node : nodes_) {
      const Declaration& it = *node.declaration;
      if (rules_.is_root(it))
        force(node);
      else if (it.is_operator && it.qualifiers.empty())
        offer(node, Use::full, it.span.begin);
    }
    finish();
    for (Node& node : nodes_) node.is_live = node.use != Use::none;

    for (Node& node : nodes_) {
      const Declaration& it = *node.declaration;
      if (rules_.stays_for_its_messages(it) ||
          tokens.lower_bound(it.span.begin) != tokens.lower_bound(it.span.end))
        force(node);
    }
    finish();
    return collect();
  }

 private:
  void force(Node& node) {
    const Declaration& it = *node.declaration;
    node.is_forced = true;
    offer(node, it.in_library && !it.is_function ? Use::layout : Use::full,
          std::max(it.name_token, it.span.begin));
  }

  void finish() {
    do {
      while (!worklist_.empty()) {
        Node* node = worklist_.back();
        worklist_.pop_back();
        follow(*node);
      }
    } while (admit_waiting() || look_up_by_arguments() || force_missing_overloads());
  }

  // Waiting

  void offer(Node& node, Use use, uint32_t cause) {
    if (use <= node.use) return;
    if (node.offered == Use::none) node.cause = cause;
    node.offered = std::max(node.offered, use);
    if (!admit(node) && !std::exchange(node.is_waiting, true)) waiting_.push_back(&node);
  }

  bool admit(Node& node) {
    if (node.offered == node.use) return true;
    if (node.use == Use::none && !node.is_forced && !is_wanted(node)) return false;
    node.use = node.offered;
    worklist_.push_back(&node);
    return true;
  }

  bool admit_waiting() {
    std::erase_if(waiting_, [&](Node* node) { return !(node->is_waiting = !admit(*node)); });
    return !worklist_.empty();
  }

  static bool any_is(const std::vector<bool>& flags, const std::vector<Symbol>& names) {
    return std::ranges::any_of(names, [&](Symbol name) { return flags[name]; });
  }

  bool is_wanted(Node& node) {
    const Declaration& it = *node.declaration;
    if (node.owner) {
      if (!rules_.is_optional_member(it)) return true;
      if (!is_member_named(node)) return false;
    } else if (it.is_outside_its_class()) {
      if (!is_member_named(node) || (it.is_function && !needs_body(it)) ||
          !std::ranges::all_of(it.qualifiers, [&](Symbol name) { return is_mentioned_[name]; }))
        return false;
    } else if (it.is_operator && !is_active_[it.home]) {
      return false;
    }
    if (!node.classes) node.classes = rules_.classes_for(it);
    return !rules_.is_useless(it, *node.classes) &&
           std::ranges::all_of(*node.classes, [&](Symbol name) { return is_mentioned_[name]; });
  }

  bool is_member_named(const Node& node) const {
    const Declaration& it = *node.declaration;
    if (!it.is_function) return any_is(is_mentioned_, it.names);
    if (it.is_operator) return node.offered == Use::full;
    return it.is_constructor || any_is(is_called_, it.names);
  }

  // `a::f` is an error unless some `f` is there, although none may be called.
  bool force_missing_overloads() {
    for (const auto& [mention, cause] : std::exchange(qualified_, {})) {
      Node* first = nullptr;
      bool is_there = false;
      for_each_found(mention, [&](Node& node) {
        if (node.declaration->span.end > mention.token || node.declaration->is_instantiation ||
            node.declaration->is_outside_its_class())
          return;
        is_there |= node.use != Use::none;
        first = &node;
      });
      if (is_there || !first) continue;
      first->is_forced = true;
      offer(*first, Use::full, cause);
    }
    return !worklist_.empty();
  }

  // Following

  bool needs_body(const Declaration& it) const {
    // Only its declaration in the class may say that it is for the device.
    return rules_.needs_body(it) || (it.is_outside_its_class() && is_device_member_[name_of(it)]);
  }

  void follow(Node& node) {
    const Declaration& it = *node.declaration;
    node.has_body = it.body != 0 && needs_body(it);
    if (node.use == Use::full && (it.is_class || node.has_body)) activate(it);
    if (node.use == Use::full && (it.is_class || it.members.end != 0)) has_class_[it.home] = true;
    if (node.owner && it.is_function) {
      is_called_[name_of(it)] = true;
      if (it.on_device) is_device_member_[name_of(it)] = true;
    }
    if (node.members.empty()) add_members(node);

    Span span{it.span.begin, it.body == 0 || node.has_body ? it.span.end : it.body};
    if (!node.members.empty()) {
      follow_tokens(node, {span.begin, it.members.begin});
      span.begin = it.members.end;
    }
    follow_tokens(node, span);
    for (Node* member : node.members) offer(*member, node.use, node.cause);
  }

  // Operators and calls are looked for beside their arguments' classes, and around the caller.
  void activate(const Declaration& it) {
    for (const NamespaceId space : outline_.namespaces.searched_from(it.scope))
      is_active_[space] = true;
  }

  void add_members(Node& node) {
    if (node.declaration->members.end == 0) return;
    node.member_declarations = read_members(outline_.source, outline_.brackets, *node.declaration);
    for (const Declaration& member : node.member_declarations)
      node.members.push_back(&members_.emplace_back(Node{&member, &node}));
  }

  void follow_tokens(const Node& node, Span span) {
    const bool is_cause = !node.declaration->in_library;
    for_each_mention(outline_, *node.declaration, span, [&](const Mention& mention) {
      look_up(mention, node, is_cause ? mention.token : node.cause);
    });
  }

  template <typename Visit>
  void for_each_found(const Mention& mention, Visit visit) {
    const Namespaces::Set& searched = mention.is_qualified
                                          ? outline_.namespaces.searched_in(mention.space)
                                          : outline_.namespaces.searched_from(mention.space);
    outline_.declared_by.for_each(mention.name, [&](uint32_t index) {
      if (searched.contains(outline_.declarations[index].home)) visit(nodes_[index]);
    });
  }

  void look_up(const Mention& mention, const Node& from, uint32_t cause) {
    if (!mention.is_declarator) {
      is_mentioned_[mention.name] = true;
      if (mention.may_be_function) is_called_[mention.name] = true;
    }
    if (mention.is_member || !outline_.declared_by.has(mention.name)) return;
    if (mention.is_qualified && !mention.is_declarator) qualified_.emplace_back(mention, cause);
    const bool is_call = mention.may_be_function && !mention.is_qualified;
    const uint64_t key = uint64_t{mention.name} << 32 | uint64_t{mention.space} << 3 |
                         (mention.is_qualified ? 4 : 0) | (is_call ? 2 : 0) |
                         (from.use == Use::full ? 1 : 0);
    // Unlike a function or a class, an alias cannot be declared after their use. This keeps a
    // library's `Gemm` from finding the project's alias of that name.
    uint32_t& searched_to = looked_up_[key];
    if (mention.token < searched_to) return;
    searched_to = UINT32_MAX;
    for_each_found(mention, [&](Node& node) {
      const Declaration& it = *node.declaration;
      if (it.is_alias && it.span.begin > mention.token)
        searched_to = std::min(searched_to, it.span.begin);
      else
        offer(node, from.use, cause);
    });
    if (is_call && from.use == Use::full) calls_.try_emplace(mention.name, cause);
  }

  // A call also finds the functions beside its arguments' classes.
  bool look_up_by_arguments() {
    for (const auto& [name, cause] : calls_)
      outline_.declared_by.for_each(name, [&](uint32_t index) {
        const Declaration& it = outline_.declarations[index];
        const bool is_using = it.is_alias && !it.qualifiers.empty();
        if (((it.is_function && it.qualifiers.empty()) || is_using) && has_class_[it.home])
          offer(nodes_[index], Use::full, cause);
      });
    return !worklist_.empty();
  }

  // Results

  // Returns how many tokens they hold.
  static uint32_t collect_holes(const Node& node, Reached& reached) {
    const Declaration& it = *node.declaration;
    if (node.use == Use::none) {
      reached.holes.push_back(it.span);
      return it.span.end - it.span.begin;
    }
    if (it.body != 0 && !node.has_body) {
      reached.holes.push_back({it.body, it.span.end});
      reached.cut_bodies.push_back(it.body);
      return it.span.end - it.body;
    }
    uint32_t tokens = 0;
    for (const Node* member : node.members) tokens += collect_holes(*member, reached);
    return tokens;
  }

  Reached collect() const {
    Reached reached;
    for (const Node& node : nodes_) {
      if (node.use == Use::none) continue;
      const Span span = node.declaration->span;
      reached.declarations.push_back({node.declaration, node.cause,
                                      span.end - span.begin - collect_holes(node, reached),
                                      node.is_live});
    }
    return reached;
  }

  const Outline& outline_;
  const KeepRules rules_;
  std::vector<Node> nodes_;  // for the outline's declarations
  std::deque<Node> members_;
  std::vector<Node*> worklist_;  // kept, but its mentions have not been followed
  std::vector<Node*> waiting_;   // offered, but not yet wanted

  // By symbol, for all kept code.
  std::vector<bool> is_mentioned_;
  std::vector<bool> is_called_;
  std::vector<bool> is_device_member_;
  // By namespace.
  std::vector<bool> is_active_;
  std::vector<bool> has_class_ = std::vector<bool>(is_active_.size());

  std::unordered_map<uint64_t, uint32_t> looked_up_;     // a lookup before that token adds nothing
  std::vector<std::pair<Mention, uint32_t>> qualified_;  // each with its cause
  std::map<Symbol, uint32_t> calls_;
};

}  // namespace

Reached reach(const Outline& outline, Breadth breadth, const std::set<uint32_t>& tokens) {
  return Reachability(outline, breadth).run(tokens);
}

}  // namespace cubinet::compile
