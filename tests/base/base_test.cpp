#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/json_fields.h"
#include "base/random.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/time.h"
#include "base/url.h"
#include "base/words.h"

namespace squall {
namespace {

using testing::ElementsAre;

TEST(Text, SplitsJoinsAndReplaces) {
  EXPECT_THAT(split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_EQ(join({"", "a", "b"}, "-"), "-a-b");
  EXPECT_EQ(replace_all("aaa", "a", "aa"), "aaaaaa");
  EXPECT_EQ(replace_all("a", "", "b"), "a");
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(upper("é-a"), "é-A");
}

TEST(Text, ParsesOnlyWholeNumbers) {
  EXPECT_EQ(parse_number<int>("-12"), -12);
  for (const auto* text : {"", "1 ", "1x", "99999999999"})
    EXPECT_FALSE(parse_number<int>(text)) << text;
}

TEST(Text, MatchesGlobs) {
  EXPECT_TRUE(glob_matches("/a/*/c*", "/a/b/b/c"));
  EXPECT_TRUE(glob_matches("*", ""));
  EXPECT_FALSE(glob_matches("/a", "/a/b"));
  EXPECT_FALSE(glob_matches("*a*a*a*a*b", std::string(500, 'a')));
}

TEST(Text, KnowsUtf8) {
  EXPECT_TRUE(is_utf8("aé€😀"));
  for (const auto* text : {"\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82", "\x80"})
    EXPECT_FALSE(is_utf8(text)) << printable(text);
}

TEST(Text, MakesAnyBytesSafeToShow) {
  EXPECT_EQ(printable("é\x1b[0m\n\xff\u202E"), "é\\x1b[0m \\xff\\u202e");
  EXPECT_EQ(shorten("aéb", 2), "a…");
  EXPECT_EQ(shorten("ab", 2), "ab");
  EXPECT_EQ(shell_quote("it's $x"), R"('it'\''s $x')");
  EXPECT_EQ(shell_quote(""), "''");
}

TEST(Text, SuggestsOnlyNearWords) {
  EXPECT_EQ(nearest_word("Chekc", {"run", "check"}), "check");
  EXPECT_FALSE(nearest_word("banana", {"run", "check"}));
  EXPECT_FALSE(nearest_word("x", {"at"}));
}

TEST(Time, ReadsDurationsAsPeopleWriteThem) {
  for (const auto* text : {"90s", "90 S", "1m30s", "1 min 30 s", "1.5m", "90000ms"})
    EXPECT_EQ(parse_duration(text), 90s) << text;
  for (const auto* text : {"", "90", "s", "-1s", "1e3s", "1m30", "1 fortnight", "31d"})
    EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(Time, ShowsDurations) {
  EXPECT_EQ(show(40ms), "40 ms");
  EXPECT_EQ(show(200ms), "0.2 s");
  EXPECT_EQ(show(10s), "10 s");
  EXPECT_EQ(show(125s), "2 min 5 s");
  EXPECT_EQ(show(3h), "3 h");
}

TEST(Url, KeepsCredentialsOutOfItsPublicText) {
  EXPECT_EQ(parse_url("http://10.0.0.1.test:81/v1")->address.text(), "10.0.0.1.test:81");
  const auto url = parse_url("HTTPS://me:p%40ss@[::1]/a%20b?key=1").value();
  EXPECT_EQ(url.address.text(), "[::1]:443");
  EXPECT_EQ(url.password(), "p@ss");
  EXPECT_EQ(url.target(), "/a%20b?key=1");
  EXPECT_EQ(url.origin(), "https://[::1]");
}

TEST(Url, RefusesWhatIsNotOne) {
  for (const auto* text : {"", "host:80", "http://", "http://h:70000", "http://h/a b"})
    EXPECT_FALSE(parse_url(text)) << text;
  for (const auto* text : {"host", "h:80/a", "me@h:80", ":80"})
    EXPECT_FALSE(parse_address(text)) << text;
  EXPECT_EQ(parse_address("h:0"), (Address{"h", 0}));
  EXPECT_EQ(percent_decode("%zz%4%41"), "%zz%4A");
  EXPECT_EQ(percent_decode("a+b%%2541%"), "a+b%%41%");
  EXPECT_EQ(percent_encode("a b/é%+&-"), "a%20b%2F%C3%A9%25%2B%26-");
  EXPECT_EQ(percent_encode("a b/c", "/"), "a%20b/c");
}

TEST(Regex, FindsAndReplaces) {
  const Regex number(R"((\d+))");
  EXPECT_EQ(number.first_match("a1 b22"), "1");
  EXPECT_EQ(number.last_match("a1 b22"), "22");
  EXPECT_FALSE(number.found_in("none"));
  EXPECT_EQ(number.replace("a1 b22", R"(<\1>)"), "a<1> b<22>");
  EXPECT_THROW(Regex("("), UsageError);
}

TEST(Digest, IsTheStartOfSha256) { EXPECT_EQ(digest("abc"), "ba7816bf8f01cfea"); }

enum class Mode { reset, lost_reply };
constexpr std::string_view words(Mode) { return "reset lost-reply"; }

TEST(Words, SpellAnEnumBothWays) {
  EXPECT_EQ(word(Mode::lost_reply), "lost-reply");
  EXPECT_EQ(from_word<Mode>("Lost-Reply"), Mode::lost_reply);
  EXPECT_FALSE(from_word<Mode>("lost"));
  EXPECT_THAT(all_words<Mode>(), ElementsAre("reset", "lost-reply"));
}

struct Sample {
  std::string name = "unnamed";
  Duration took{};
  std::optional<int> count;
  std::vector<Mode> modes;
};
void fields(Sample& sample, auto&& field) {
  field("name", sample.name);
  field("took_ms", sample.took);
  field("count", sample.count);
  field("modes", sample.modes);
}

std::string rewritten(const char* text) {
  Sample sample;
  json::read(boost::json::parse(text), sample);
  return boost::json::serialize(json::write(sample));
}

TEST(JsonFields, RoundTripAndLetAFormatGrow) {
  const auto* full = R"({"name":"é","took_ms":1500,"count":2,"modes":["lost-reply"]})";
  EXPECT_EQ(rewritten(full), full);
  EXPECT_EQ(rewritten(R"({"new":1})"), R"({"name":"unnamed","took_ms":0,"count":null,"modes":[]})");
  EXPECT_EQ(json::write(std::string("\xff")).as_string(), "\\xff");
}

TEST(JsonFields, RefuseAValueOfTheWrongType) {
  for (const auto* text : {"[]", R"({"name":1})", R"({"count":1.5})", R"({"modes":["other"]})",
                           R"({"took_ms":9000000000000000000})"})
    EXPECT_THROW(rewritten(text), UsageError) << text;
}

}  // namespace
}  // namespace squall
