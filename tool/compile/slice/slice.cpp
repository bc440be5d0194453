#include "compile/slice/slice.h"

#include <algorithm>
#include <utility>

#include "compile/slice/host_view.h"
#include "compile/slice/slice_writer.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Registration;

constexpr std::string_view marker_of_uses = "\n# 1 \"<launch stubs>\" 3\n";
constexpr std::string_view use_prefix = "__cubinet_use_";
constexpr size_t most_causes = 5;
constexpr size_t least_share_of_a_cause = 1000;  // one in so many tokens

// `used` makes it a root of the slice.
std::string use_of(const Registration& instance, size_t number) {
  return fmt::format(
      "__attribute__((used)) void {}{}(const volatile void** p) {{ {}*p = (const volatile "
      "void*){}; }}\n",
      use_prefix, number, instance.typedefs, instance.address);
}

std::string with_uses(std::string_view source, const std::vector<Registration>& registrations) {
  std::string uses(marker_of_uses);
  for (size_t i = 0; i < registrations.size(); ++i)
    if (registrations[i].is_instance && !registrations[i].address.empty())
      uses += use_of(registrations[i], i);
  std::string text;
  text.reserve(source.size() + uses.size());
  return std::move(text.append(source).append(uses));
}

// One flag for each token.
std::vector<bool> tokens_to_keep(const Outline& outline, const Reached& reached) {
  const TokenizedSource& source = outline.source;
  std::vector<bool> kept(source.tokens.size());
  const auto set = [&](Span span, bool value) {
    std::fill(kept.begin() + span.begin, kept.begin() + span.end, value);
  };
  const auto keep_block = [&](uint32_t index) {
    for (; index != 0 && !kept[outline.blocks[index].close]; index = outline.blocks[index].parent) {
      set(outline.blocks[index].head, true);
      kept[outline.blocks[index].close] = true;
    }
  };
  for (const KeptDeclaration& each : reached.declarations) {
    set(each.declaration->span, true);
    keep_block(each.declaration->block);
  }
  for (const Span hole : reached.holes) set(hole, false);
  for (uint32_t i = 1; i < outline.blocks.size(); ++i)
    if (outline.blocks[i].matters_empty) keep_block(i);
  // CCCL has thousands of GCC's diagnostic pragmas, which cicc does not read.
  for (size_t token = 0; token < kept.size(); ++token)
    if (source[token] == word::directive && is_stateful_pragma(source, token))
      kept[token] = !pragma_starts_with(source, token, {"GCC diagnostic"});
  return kept;
}

Digest digest_of_own_code(const Outline& outline, const Reached& reached) {
  Hasher hasher;
  for (const KeptDeclaration& each : reached.declarations) {
    if (!each.is_live || each.declaration->in_library) continue;
    for (uint32_t token = each.declaration->span.begin; token < each.declaration->span.end; ++token)
      hasher.add(outline.source.spelling(token));
  }
  return hasher.add(digest_of_interface(outline)).finish();
}

std::map<uint32_t, std::string> ends_of_cut_bodies(const Reached& reached) {
  std::map<uint32_t, std::string> insertions;
  for (const uint32_t token : reached.cut_bodies) insertions[token] = ";";
  return insertions;
}

class Slicer {
 public:
  Slicer(std::string_view preprocessed, const std::vector<Registration>& registrations)
      : registrations_(registrations),
        size_of_source_(preprocessed.size()),
        text_(with_uses(preprocessed, registrations)),
        outline_(text_) {}

  Slice cut(Breadth breadth) const {
    const TokenizedSource& source = outline_.source;
    const Reached reached = reach(outline_, breadth);
    std::vector<bool> kept = tokens_to_keep(outline_, reached);
    // The uses are written where they belong.
    const auto uses = std::ranges::lower_bound(source.tokens, size_of_source_, {}, &Token::offset);
    std::fill(kept.begin() + (uses - source.tokens.begin()), kept.end(), false);

    std::map<uint32_t, std::string> insertions = place_uses(breadth);
    for (auto& [token, text] : insertions) text.insert(0, marker_of_uses);
    insertions.merge(ends_of_cut_bodies(reached));
    return {write_slice(source, kept, insertions),
            static_cast<size_t>(std::ranges::count(kept, true)), source.tokens.size(),
            digest_of_own_code(outline_, reached), causes_of(reached)};
  }

 private:
  bool is_from_library(const Registration& registration) const {
    bool result = true;
    outline_.declared_by.for_each(outline_.source.find(registration.name), [&](uint32_t index) {
      const Declaration& it = outline_.declarations[index];
      result &= it.in_library || !it.on_device;
    });
    return result;
  }

  // The module has each namespace's kernels in the order in which they were defined or first asked
  // for. So an instance is asked for just before the next ordinary kernel, or else at the end.
  std::map<uint32_t, std::string> place_uses(Breadth breadth) const {
    const TokenizedSource& source = outline_.source;
    const auto end = static_cast<uint32_t>(source.tokens.size());
    std::map<uint32_t, std::string> uses;
    std::map<std::string_view, uint32_t> next_kernel;  // by scope
    for (size_t i = registrations_.size(); i-- > 0;) {
      const Registration& each = registrations_[i];
      uint32_t& place = next_kernel.try_emplace(each.scope, end).first->second;
      // A wide slice has the host code that asks for the project's own.
      if (each.is_instance && !each.address.empty() &&
          (breadth == Breadth::narrow || is_from_library(each)))
        uses[each.is_kernel ? place : end].insert(0, use_of(each, i));
      if (each.is_instance || !each.is_kernel || breadth == Breadth::wide) continue;
      bool is_found = false;
      outline_.declared_by.for_each(source.find(each.name), [&](uint32_t index) {
        const Declaration& it = outline_.declarations[index];
        if (is_found || !it.is_kernel || it.is_template || it.body == 0 || it.span.begin >= place)
          return;
        is_found = true;
        place = it.span.begin;
      });
    }
    return uses;
  }

  std::vector<Slice::Cause> causes_of(const Reached& reached) const {
    const TokenizedSource& source = outline_.source;
    std::map<uint32_t, size_t> by_token;
    for (const KeptDeclaration& each : reached.declarations)
      if (each.declaration->in_library) by_token[each.cause] += each.tokens;

    std::vector<Slice::Cause> causes;
    for (const auto& [token, tokens] : by_token) {
      if (token == 0 || tokens * least_share_of_a_cause < source.tokens.size()) continue;
      Slice::Cause cause{fmt::format("`{}`", source.spelling(token)), source.place_of(token),
                         tokens};
      if (const auto use = number_at_start(text_after(cause.what, use_prefix));
          use && std::cmp_less(*use, registrations_.size()))
        cause = {fmt::format("the instances of `{}`", registrations_[*use].name), "", tokens};
      else if (!is_name(source[token]))
        cause.what = "the declaration";
      if (const auto same = std::ranges::find(causes, cause.what, &Slice::Cause::what);
          same != causes.end() && same->place == cause.place)
        same->tokens += tokens;
      else
        causes.push_back(std::move(cause));
    }
    std::ranges::stable_sort(causes, std::greater(), &Slice::Cause::tokens);
    causes.resize(std::min(causes.size(), most_causes));
    return causes;
  }

  const std::vector<Registration>& registrations_;
  size_t size_of_source_;
  std::string text_;  // the source, and then a function for each instance
  Outline outline_;
};

}  // namespace

std::string slice_around(const Outline& outline, const std::set<uint32_t>& tokens) {
  const Reached reached = reach(outline, Breadth::narrow, tokens);
  return write_slice(outline.source, tokens_to_keep(outline, reached), ends_of_cut_bodies(reached));
}

Slice slice_source(std::string_view preprocessed, const std::vector<Registration>& registrations,
                   Breadth breadth) {
  return Slicer(preprocessed, registrations).cut(breadth);
}

}  // namespace cubinet::compile
