#include "compile/cache/header_names.h"

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "toolkit/stage_options.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using Tokens = std::span<const std::string>;
using Words = std::unordered_set<std::string_view>;

bool reads_the_clock(std::string_view text) {
  return std::ranges::any_of(std::array{"__DATE__", "__TIME__", "__TIMESTAMP__"},
                             [&](const char* macro) { return search(text, macro); });
}

bool is_header_name(std::string_view token) {
  return token.size() > 2 && (token[0] == '<' || token[0] == '"');
}

bool is_include(const Directive& directive) {
  return is_in(" include include_next import ", directive.name);
}

bool has_token(Tokens tokens, std::string_view token) {
  return std::ranges::find(tokens, token) != tokens.end();
}

// Whether a few of the pieces, end to end, make the word. Single letters would make any.
bool can_be_pasted(std::string_view word, const Words& pieces, int most_pieces = 4) {
  for (size_t length = 1; most_pieces > 0 && length <= word.size(); ++length)
    if (pieces.contains(word.substr(0, length)) &&
        can_be_pasted(word.substr(length), pieces, most_pieces - 1))
      return true;
  return word.empty();
}

// A macro's definition; or a condition or the operand of an `#include`, which have no name.
struct Expression {
  std::string_view name;
  bool takes_arguments = false;
  bool includes = false;
  Tokens parameters;
  Tokens body;

  explicit Expression(const Directive& directive)
      : includes(is_include(directive)), body(directive.tokens) {
    if (directive.name != "define") return;
    name = body[0];
    body = body.subspan(1);
    takes_arguments = !body.empty() && body[0] == parameter_list;
    if (!takes_arguments) return;
    const auto close = std::ranges::find(body, ")");
    parameters = {body.begin() + 1, close};
    body = {close == body.end() ? close : close + 1, body.end()};
  }

  bool has_parameter(std::string_view token) const {
    return has_token(parameters, token) || token == "__VA_ARGS__";
  }
};

class TestResolver {
 public:
  TestResolver(const std::vector<Directive>& directives, Names& headers) : headers_(headers) {
    for (const Directive& directive : directives) expressions_.emplace_back(directive);
    for (const Expression& expression : expressions_)
      if (!expression.includes) by_name_.emplace(expression.name, &expression);
  }

  // Returns false if some test's header cannot be named.
  bool resolve() {
    // `#include NAME` is resolved where it can be, since the file may be skipped and not named.
    for (const Expression& expression : expressions_)
      if (expression.includes) resolve_operand(expression.body[0], expression, 0);
    // A macro that proves to be a test has uses of its own.
    for (size_t known = 0; std::exchange(known, tests_.size()) < tests_.size();)
      for (const Expression& expression : expressions_)
        for (size_t i = 0; i < expression.body.size(); ++i)
          if (has_token(tests_, expression.body[i]) && !resolve_use(expression, i)) return false;
    return !may_paste_a_test();
  }

 private:
  bool resolve_use(const Expression& user, size_t index) {
    const Tokens body = user.body;
    const auto token_before = [&](size_t distance) -> std::string_view {
      return index < distance ? std::string_view() : body[index - distance];
    };
    if (token_before(1) == "defined" || (token_before(1) == "(" && token_before(2) == "defined"))
      return true;
    const bool is_alias = !user.name.empty() && !user.takes_arguments && body.size() == 1;
    if (is_alias) return add_test(user.name);
    if (index + 3 >= body.size() || body[index + 1] != "(" || body[index + 3] != ")") return false;

    const std::string& operand = body[index + 2];
    if (user.has_parameter(operand)) return !has_token(user.parameters, ",") && add_test(user.name);
    const bool is_verbatim = user.name.empty() && body[index].starts_with("__has_include");
    return is_verbatim && is_header_name(operand) ? add_header(operand)
                                                  : resolve_operand(operand, user, 0);
  }

  bool resolve_operand(const std::string& operand, const Expression& user, int depth) {
    if (is_header_name(operand)) return !may_expand(operand, user) && add_header(operand);
    constexpr int deepest = 4;
    const auto [first, last] = by_name_.equal_range(operand);
    return first != last && depth < deepest &&
           std::all_of(
               first, last,
               [&](const auto& entry) {
                 const Expression& macro = *entry.second;
                 return !macro.takes_arguments && macro.body.size() == 1 &&
                        resolve_operand(macro.body[0], macro, depth + 1);
               });
  }

  // On its way through a macro, `<DIR/a.h>` is five tokens like any others.
  bool may_expand(std::string_view header, const Expression& user) const {
    if (header[0] == '"') return false;
    if (header.find_first_of(" \t(") != std::string_view::npos) return true;
    return std::ranges::any_of(split(header, "<>/.-+"), [&](std::string_view word) {
      const auto [first, last] = by_name_.equal_range(word);
      const bool is_predefined =
          is_in(" linux unix ", word) || (word.starts_with("__") && word.ends_with("__"));
      return is_predefined || user.has_parameter(word) ||
             std::any_of(first, last, [](auto& entry) { return !entry.second->takes_arguments; });
    });
  }

  // `#if CAT(__has_, include)(NAME)`
  bool may_paste_a_test() const {
    Words reached{""};  // which is the name of the conditions
    for (std::vector<std::string_view> pending{""}; !pending.empty();) {
      const auto [first, last] = by_name_.equal_range(pending.back());
      pending.pop_back();
      for (auto at = first; at != last; ++at)
        for (const std::string& token : at->second->body)
          if (reached.insert(token).second) pending.push_back(token);
    }
    for (const std::string& test : tests_) reached.erase(test);
    return reached.contains("##") && std::ranges::any_of(tests_, [&](const std::string& test) {
             return can_be_pasted(test, reached);
           });
  }

  bool add_test(std::string_view macro) {
    if (!has_token(tests_, macro)) tests_.emplace_back(macro);
    return true;
  }

  bool add_header(std::string_view token) {
    headers_.emplace(token.substr(1, token.size() - 2));
    return true;
  }

  Names& headers_;
  std::vector<Expression> expressions_;
  std::unordered_multimap<std::string_view, const Expression*> by_name_;
  std::vector<std::string> tests_{"__has_include", "__has_include_next", "__has_embed"};
};

// `#include <a.h>`, `#define CONFIG "a.h"` and `#if ANYTHING(<a.h>)`, but not every string.
void add_spelled_names(const Directive& directive, Names& headers) {
  const bool includes = is_include(directive);
  for (const std::string& token : directive.tokens)
    if (is_header_name(token) && !contains(token, "\\") &&
        (includes || token[0] == '<' || contains(token, ".h") || contains(token, ".cuh")))
      headers.emplace(token.substr(1, token.size() - 2));
}

}  // namespace

void HeaderNames::read(std::string_view text) {
  // The pragma compares the times of two files.
  reads_the_clock_ = reads_the_clock_ || reads_the_clock(text) || search(text, "GCC dependency");
  std::ranges::move(read_directives(text), std::back_inserter(directives_));
}

bool HeaderNames::add_to(Names& headers) const {
  for (const Directive& directive : directives_) add_spelled_names(directive, headers);
  return TestResolver(directives_, headers).resolve() && !reads_the_clock_ &&
         std::ranges::count(directives_, "embed", &Directive::name) == 0;
}

bool add_header_names(std::string_view text, Names& headers) {
  HeaderNames names;
  names.read(text);
  return names.add_to(headers);
}

std::string directives_in(const std::vector<std::string>& flags) {
  std::string text;
  for (const auto& argument : toolkit::parse_stage_arguments(toolkit::Tool::preprocessor, flags)) {
    std::string value(argument.value);
    if (argument.option == toolkit::StageOption::forced_include ||
        argument.option == toolkit::StageOption::forced_macros) {
      text += "#include \"" + value + "\"\n";
    } else if (argument.option == toolkit::StageOption::define) {
      if (!contains(value, "=")) value += "=1";
      text += "#define " + value.replace(value.find('='), 1, " ") + '\n';
    }
  }
  return text;
}

bool has_unknowable_macro(std::string_view text) {
  return reads_the_clock(text) || contains(text, "__has_include");
}

}  // namespace cubinet::compile
