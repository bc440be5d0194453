#include "core/json_reader.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace cubinet {
namespace {

TEST(JsonReader, ReadsEveryTypeAmongWhiteSpace) {
  const JsonValue json = JsonValue::parse(" {\"a\" :\t[ 1 , true,\r\n\"x\", {\"b\": false} ] } ");
  const auto& items = json["a"].items();
  ASSERT_EQ(items.size(), 4);
  EXPECT_EQ(items[0].u32(), 1);
  EXPECT_TRUE(items[1].flag());
  EXPECT_EQ(items[2].text(), "x");
  EXPECT_FALSE(items[3]["b"].is_null());
  EXPECT_FALSE(items[3]["b"].flag());
}

TEST(JsonReader, AMissingMemberReadsAsZeroOrEmpty) {
  const JsonValue json = JsonValue::parse("{}");
  EXPECT_TRUE(json["a"]["b"].is_null());
  EXPECT_EQ(json["a"].u64(), 0);
  EXPECT_EQ(json["a"].text(), "");
  EXPECT_TRUE(json["a"].items().empty());
}

TEST(JsonReader, DecodesEveryEscape) {
  EXPECT_EQ(JsonValue::parse(R"("\"\\\/\b\f\n\r\t")").text(), "\"\\/\b\f\n\r\t");
  EXPECT_EQ(JsonValue::parse(R"("\u0041\u00e9\u20AC\ud83d\ude00")").text(), "Aé€😀");
  EXPECT_EQ(JsonValue::parse(R"("\u0000")").text(), std::string(1, '\0'));
}

TEST(JsonReader, NeverRoundsOrWrapsANumber) {
  EXPECT_EQ(JsonValue::parse("18446744073709551615").u64(), UINT64_MAX);
  EXPECT_EQ(JsonValue::parse("4294967295").u32(), UINT32_MAX);
  EXPECT_THROW(JsonValue::parse("4294967296").u32(), std::invalid_argument);
  for (const char* text : {"18446744073709551616", "-1", "1.5", "1e3"})
    EXPECT_THROW(JsonValue::parse(text).u64(), std::invalid_argument) << text;
}

TEST(JsonReader, RefusesAValueOfTheWrongType) {
  const JsonValue json = JsonValue::parse(R"({"text": "1", "number": 1})");
  EXPECT_THROW(json["text"].u64(), std::invalid_argument);
  EXPECT_THROW(json["text"].items(), std::invalid_argument);
  EXPECT_THROW(json["number"].text(), std::invalid_argument);
  EXPECT_THROW(json["number"].flag(), std::invalid_argument);
  EXPECT_THROW(json["number"]["a"], std::invalid_argument);
}

TEST(JsonReader, RefusesBadSyntax) {
  for (const char* text : {"{} {}", "[1,]", "[1 2]", "{a:1}", R"({"a" 1})", R"({"a":1,})", "tru",
                           R"("\x")", R"("\u12g4")", R"("\ud83d")", R"("\ud83d\u0041")"})
    EXPECT_THROW(JsonValue::parse(text), std::invalid_argument) << text;
}

TEST(JsonReader, RefusesEveryTruncation) {
  const std::string_view text = R"({"a":[1,null,"\ud83d\ude00\n"],"b":{"c":true}})";
  ASSERT_TRUE(JsonValue::parse(text)["b"]["c"].flag());
  for (size_t size = 0; size < text.size(); ++size)
    EXPECT_THROW(JsonValue::parse(text.substr(0, size)), std::invalid_argument) << size;
}

TEST(JsonReader, RefusesDeepNestingBeforeTheStackRunsOut) {
  EXPECT_THROW(JsonValue::parse(std::string(1'000'000, '[')), std::invalid_argument);
}

}  // namespace
}  // namespace cubinet
