#include "compile/headers/varying_text.h"

#include <algorithm>
#include <span>
#include <utility>

#include "util/text.h"

namespace cubinet::compile {
namespace {

using Kind = WrittenDirective::Kind;

// Single letters would make any name.
constexpr int most_pieces = 4;

// What a word is, or can expand to.
using Traits = uint16_t;
enum Trait : Traits {
  varies = 1,
  pastes = 2,
  is_part_of_varying_name = 4,
  keeps_state = 8,  // in a way that `-dD` does not show
  tests_for_a_header = 16,
  is_string = 32,
  knows_its_file = 64,
  presence_varies = 128,  // of the macro itself
};

bool has_all(Traits traits, Traits wanted) { return (traits & wanted) == wanted; }

size_t weight_of(std::string_view word) { return word.size() - std::ranges::count(word, '_'); }

class Search {
 public:
  Search(const IncludeTree& tree, const TargetMacros& macros)
      : tree_(tree), vocabulary_(tree.vocabulary()), traits_(vocabulary_.words().size()) {
    traits_[vocabulary_.paste] = pastes;
    traits_[vocabulary_.string] = is_string;
    for (const auto& [name, values] : macros.in_value) {
      add(name, varies);
      const WordId* word = vocabulary_.find(name);
      if (word && std::ranges::all_of(
                      values, [](auto& text) { return text[0] != '0' && whole_number(text); }))
        for (const std::string& value : values) numbers_[*word].insert(*whole_number(value));
    }
    for (const std::string& name : macros.in_presence) add(name, varies | presence_varies);
    add("__COUNTER__", varies);
    add("__has_include", tests_for_a_header);
    for (const char* name : {"push_macro", "pop_macro"}) add(name, keeps_state);
    for (const char* name : {"__has_include_next", "__INCLUDE_LEVEL__", "__BASE_FILE__"})
      add(name, knows_its_file);
  }

  VaryingText run() {
    while (std::exchange(has_changed_, false)) {
      for (const auto& [name, file] : tree_.files()) follow_directives(file);
      follow_includes(tree_.root(), false);
    }
    for (const auto& [name, file] : tree_.files()) judge(file);
    return std::move(result_);
  }

 private:
  void add(std::string_view name, Traits traits) {
    if (const WordId* word = vocabulary_.find(name))
      add(*word, traits);
    else if ((traits & varies) != 0)
      mark_pieces_of(name);
  }

  void add(WordId word, Traits traits) {
    const Traits added = traits & ~traits_[word];
    traits_[word] |= added;
    has_changed_ |= added != 0;
    if ((added & varies) != 0) mark_pieces_of(vocabulary_.words()[word]);
  }

  // Marks the longest word of each way to paste the name together. Short words stand everywhere.
  void mark_pieces_of(std::string_view rest, std::string_view longest = {}, int pieces = 0) {
    if (rest.empty() && pieces > 1) add(longest, is_part_of_varying_name);
    for (size_t length = 1; pieces < most_pieces && length <= rest.size(); ++length) {
      const std::string_view piece = rest.substr(0, length);
      const bool is_number = is_digit(piece[0]);
      // `__` starts so many names that it is marked only if there is no other word.
      const bool is_rarer =
          !is_number && (longest.empty() || weight_of(piece) > weight_of(longest));
      if (is_number || vocabulary_.find(piece))
        mark_pieces_of(rest.substr(length), is_rarer ? piece : longest, pieces + 1);
    }
  }

  Traits traits_of(std::span<const WordId> words) const {
    Traits all = 0;
    for (const WordId word : words) all |= traits_[word];
    all &= ~presence_varies;
    return has_all(all, pastes | is_part_of_varying_name) ? all | varies : all;
  }

  bool condition_varies(const WrittenDirective& directive) const {
    for (const WordId word : directive.tested)
      if (has_all(traits_[word], presence_varies)) return true;
    // The toolkit has many conditions such as `__CUDA_ARCH__ >= 350`, which all targets meet.
    for (const auto& [word, number] : directive.compared) {
      const auto values = numbers_.find(word);
      const bool is_outside =
          values != numbers_.end() && !has_all(traits_[word], presence_varies) &&
          (number < *values->second.begin() || number > *values->second.rbegin());
      if (!is_outside && has_all(traits_[word], varies)) return true;
    }
    return has_all(traits_of(directive.words), varies);
  }

  // Which macro a `_Pragma` restores is not known here.
  void refuse_state_in(std::span<const WordId> conditional_text) const {
    if (has_all(traits_of(conditional_text), keeps_state))
      throw CannotDerive("a macro is restored for only some targets");
  }

  void follow_directives(const WrittenFile& file) {
    std::vector<bool> is_conditional{false};  // for each open `#if`
    size_t word = 0;
    for (const WrittenDirective& directive : file.directives) {
      if (is_conditional.back())
        refuse_state_in(std::span(file.words).subspan(word, directive.words_before - word));
      word = directive.words_before;
      if (directive.kind == Kind::opens) is_conditional.push_back(is_conditional.back());
      if (directive.kind == Kind::closes && is_conditional.size() > 1) is_conditional.pop_back();
      if ((directive.kind == Kind::opens || directive.kind == Kind::continues) &&
          condition_varies(directive)) {
        is_conditional.back() = true;
        result_.files.insert(&file);
      }
      if (directive.kind == Kind::changes_macro)
        add(directive.macro,
            traits_of(directive.words) | (is_conditional.back() ? varies | presence_varies : 0));
      if (directive.kind == Kind::includes && is_conditional.back())
        result_.conditional_includes.insert(&directive);
    }
  }

  void follow_includes(const Inclusion& inclusion, bool is_conditional) {
    if (is_conditional)
      for (const auto& [macro, before] : inclusion.macros) add(macro, varies | presence_varies);
    if (is_conditional) refuse_state_in(inclusion.file->words);
    std::set<uint64_t> lines;
    if (result_.files.contains(inclusion.file))
      for (const WrittenDirective& directive : inclusion.file->directives)
        if (directive.kind == Kind::includes && result_.conditional_includes.contains(&directive))
          lines.insert(directive.next_line);
    for (const auto& [line, child] : inclusion.children)
      follow_includes(*child, is_conditional || lines.contains(line));
  }

  void judge(const WrittenFile& file) {
    Traits all = traits_of(file.words);
    bool looks_beside_itself = false;
    for (const WrittenDirective& directive : file.directives) {
      if (directive.kind == Kind::changes_macro) continue;
      const Traits traits = traits_of(directive.words);
      if (directive.kind == Kind::includes && has_all(traits, varies))
        throw CannotDerive("the name of a header varies");
      looks_beside_itself |= has_all(traits, tests_for_a_header | is_string);
      all |= traits;
    }
    const bool is_source = &file == tree_.root().children.rbegin()->second->file;
    if (is_source || file.has_macro_stack || (all & (varies | keeps_state)) != 0)
      result_.files.insert(&file);
    if (result_.files.contains(&file) &&
        (looks_beside_itself || has_all(all, knows_its_file) || file.is_unusual))
      throw CannotDerive("a header that varies depends on where it lies");
  }

  const IncludeTree& tree_;
  const Vocabulary& vocabulary_;
  std::vector<Traits> traits_;                    // by word
  std::map<WordId, std::set<uint32_t>> numbers_;  // the values of the targets' own macros
  bool has_changed_ = true;
  VaryingText result_;
};

}  // namespace

VaryingText find_varying_text(const IncludeTree& tree, const TargetMacros& macros) {
  return Search(tree, macros).run();
}

}  // namespace cubinet::compile
