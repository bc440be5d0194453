#include "formats/ptx.h"

#include <algorithm>
#include <array>

#include "formats/bytes.h"

namespace cubinet::formats {
namespace {

constexpr size_t npos = std::string_view::npos;

class CharacterSet {
 public:
  consteval explicit CharacterSet(std::string_view members) {
    for (const char c : members) has_[static_cast<unsigned char>(c)] = true;
  }
  bool operator()(char c) const { return has_[static_cast<unsigned char>(c)]; }

 private:
  std::array<bool, 256> has_{};
};

constexpr CharacterSet is_space(" \t\r\n\f\v");
constexpr CharacterSet is_in_word(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%.");
constexpr CharacterSet affects_nesting("{}/\"");

std::string_view take(std::string_view& text, size_t count) {
  const std::string_view front = text.substr(0, count);
  text.remove_prefix(front.size());
  return front;
}

size_t end_of(std::string_view text, std::string_view closer, size_t from) {
  const size_t at = text.find(closer, from);
  return at == npos ? npos : at + closer.size();
}

void skip_space_and_comments(std::string_view& text) {
  while (true) {
    take(text, std::ranges::find_if_not(text, is_space) - text.begin());
    if (text.starts_with("//"))
      take(text, text.find('\n'));
    else if (text.starts_with("/*"))
      take(text, end_of(text, "*/", 2));
    else
      return;
  }
}

// Takes up to and including the brace that closes one already taken.
std::string_view take_block(std::string_view& text) {
  const std::string_view start = text;
  for (size_t depth = 1; depth != 0;) {
    take(text, std::ranges::find_if(text, affects_nesting) - text.begin());
    const std::string_view token = take_ptx_token(text);
    if (token.empty()) throw FormatError("the PTX ends inside a block");
    if (token == "{") ++depth;
    if (token == "}") --depth;
  }
  return start.substr(0, start.size() - text.size() - 1);
}

// Takes what follows `.entry` or `.func`. A declaration gives no symbol.
PtxFunction take_function(std::string_view& text, bool is_kernel) {
  std::string_view symbol;
  int parentheses = 0;
  for (std::string_view token; !(token = take_ptx_token(text)).empty();) {
    if (token == "(") {
      ++parentheses;
    } else if (token == ")") {
      --parentheses;
    } else if (token == ".pragma") {
      take(text, end_of(text, ";", 0));
    } else if (token == ";") {
      return {};
    } else if (token == "{") {
      return {symbol, is_kernel, take_block(text)};
    } else if (symbol.empty() && parentheses == 0 && !token.starts_with('.')) {
      symbol = token;
    }
  }
  throw FormatError("the PTX ends inside a function's heading");
}

}  // namespace

std::string_view take_ptx_token(std::string_view& text) {
  skip_space_and_comments(text);
  if (text.starts_with('"')) return take(text, end_of(text, "\"", 1));
  size_t length = 0;
  while (length < text.size()) {
    if (is_in_word(text[length]))
      ++length;
    else if (length != 0 && text.substr(length).starts_with("::"))
      length += 2;
    else
      break;
  }
  return take(text, std::max<size_t>(length, 1));
}

bool is_ptx(std::string_view text) {
  return take_ptx_token(text) == ".version" && parse_version(take_ptx_token(text)) &&
         take_ptx_token(text) == ".target";
}

ImageTraits read_ptx_traits(std::string_view text) {
  if (!is_ptx(text)) throw FormatError("the PTX does not start with `.version` and `.target`");
  ImageTraits traits;
  std::string_view rest = text;
  take_ptx_token(rest);
  const std::string_view comments = text.substr(0, text.size() - rest.size());
  if (const size_t at = end_of(comments, "tools, release ", 0); at != npos) {
    std::string_view release = comments.substr(at);
    traits.toolkit = parse_version(take_ptx_token(release)).value_or(Version());
  }
  traits.ptx = *parse_version(take_ptx_token(rest));
  take_ptx_token(rest);
  do {
    if (const auto target = parse_target(take_ptx_token(rest))) {
      traits.target = target->as(ImageKind::ptx);
      return traits;
    }
  } while (take_ptx_token(rest) == ",");
  throw FormatError("the PTX's `.target` names no architecture");
}

std::vector<PtxFunction> read_ptx_functions(std::string_view text) {
  constexpr std::string_view openers[] = {".visible", ".extern", ".weak",  ".common",
                                          ".global",  ".const",  ".shared"};
  std::vector<PtxFunction> functions;
  bool in_declaration = false;
  for (std::string_view token; !(token = take_ptx_token(text)).empty();) {
    if (token == "{") {
      take_block(text);
    } else if (token == ".entry" || token == ".func") {
      const PtxFunction function = take_function(text, token == ".entry");
      if (!function.symbol.empty()) functions.push_back(function);
      in_declaration = false;
    } else if (token == ";") {
      in_declaration = false;
    } else if (std::ranges::count(openers, token) != 0) {
      in_declaration = true;
    }
  }
  if (in_declaration) throw FormatError("the PTX ends inside a declaration");
  return functions;
}

}  // namespace cubinet::formats
