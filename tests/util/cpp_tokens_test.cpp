#include "util/cpp_tokens.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

namespace cubinet {
namespace {

using testing::ElementsAre;

// Each with a letter for its kind.
std::vector<std::string> tokens_of(std::string_view text, bool may_be_header = false) {
  std::vector<std::string> tokens;
  CppLexer lexer(text);
  for (CppToken token; (token = lexer.next(may_be_header)).kind != TokenKind::end;)
    tokens.push_back("encw#lmu"[static_cast<size_t>(token.kind)] + std::string(token.text));
  return tokens;
}

TEST(CppLexer, SplitsWordsNumbersAndMarks) {
  EXPECT_THAT(tokens_of(R"($a caf\u00e9 1'000ms .5e-3+x a::b->c##d>>)"),
              ElementsAre("w$a", R"(wcaf\u00e9)", "#1'000ms", "#.5e-3", "m+", "wx", "wa",
                          "m::", "wb", "m->", "wc", "m##", "wd", "m>", "m>"));
}

TEST(CppLexer, SeesNothingInsideLiteralsAndComments) {
  EXPECT_THAT(tokens_of("'\"' u8\"\\\"/*\\\\\"_s xR\"(\" R\"x()\"\n)x\" /*/\"*/ //\"\\\r\na\nb"),
              ElementsAre("l'\"'", "lu8\"\\\"/*\\\\\"", "w_s", "wxR", "l\"(\"", "lR\"x()\"\n)x\"",
                          "c/*/\"*/", "c//\"\\\r\na", "n\n", "wb"));
  EXPECT_THAT(tokens_of("\\\n<a//b>", true), ElementsAre("l<a//b>"));
}

TEST(CppLexer, EndsAnUnclosedQuoteWithItsLineAndAnyOtherWithTheText) {
  EXPECT_THAT(tokens_of("don't\na"), ElementsAre("wdon", "u't", "n\n", "wa"));
  for (const std::string text : {"/*\na", "R\"(\na", "R\"a\n()a\"", "\"a\\"})
    EXPECT_THAT(tokens_of(text), ElementsAre('u' + text));
}

TEST(CppLexer, ReachesTheEndOfAnyText) {
  constexpr std::string_view alphabet{"R\"'()\\/*\n\r u1e+.<>#\0", 20};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): to be repeatable
  for (int round = 0; round < 5000; ++round) {
    std::string text(random() % 12, ' ');
    for (char& c : text) c = alphabet[random() % alphabet.size()];
    CppLexer lexer(text);
    for (CppToken token; (token = lexer.next(round % 2 == 0)).kind != TokenKind::end;)
      ASSERT_FALSE(token.text.empty()) << text;
    ASSERT_EQ(lexer.offset(), text.size()) << text;
  }
}

}  // namespace
}  // namespace cubinet
