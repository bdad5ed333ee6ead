#include "plan/yaml.h"

#include <gmock/gmock.h>

#include "base/limits.h"
#include "base/random.h"
#include "base/text.h"
#include "plan/marked.h"
#include "plan/payload.h"
#include "plan/yaml_write.h"

namespace squall::plan {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string json_of(const std::string& text) {
  return to_json(yaml::parse(text, "f.yaml"), [](const yaml::Node& node) { return node.text; });
}

std::string complaint(const std::string& text) {
  return error_of([&] { json_of(text); });
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const auto unit : text)
    for (const bool high : {big_endian, !big_endian})
      bytes += static_cast<char>(high ? unit >> 8 : unit & 0xFF);
  return bytes;
}

TEST(Yaml, ReadsFilesAsPeopleSaveThem) {
  for (const auto& text : std::vector<std::string>{
           "a: é😀\nb:\n  - 1\n",
           "\uFEFFa: é😀\r\nb:\r\n  - 1\r\n",
           "a: é😀\rb:\r  - 1",
           "---\na:\té😀\t# note\n\nb: [1]\n---\n",
           "a: é😀\n\t\n\t# note\nb: [1]\n",
           "{\n\t\"a\":\"é😀\",\n\t\"b\": [\n\t\t1\n\t]\n}\n",
           utf16(u"\uFEFFa: é😀\r\nb: [1]", false),
           utf16(u"\uFEFFa: é😀\r\nb: [1]", true),
       })
    EXPECT_EQ(json_of(text), R"({"a":"é😀","b":[1]})") << text;
}

TEST(Yaml, LeavesAmbiguousScalarsAsText) {
  EXPECT_EQ(json_of("[no, 010, 2026-01-02, '1', 'it''s', \"a\n b\", ~, True]"),
            R"(["no","010","2026-01-02","1","it's","a b",null,true])");
}

TEST(Yaml, KeepsTabsAndQuotesInsideABlock) {
  EXPECT_EQ(json_of("a: |\n  \"x\n  \ty\n"), R"({"a":"\"x\n\ty\n"})");
}

TEST(Yaml, MergesWithOwnKeysFirstAndThenEarlierMaps) {
  EXPECT_THAT(json_of("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}"),
              HasSubstr(R"("c":{"x":3,"y":1,"z":2})"));
}

TEST(Yaml, RefusesWhatYamlCppWouldAccept) {
  for (const auto& [text, part] : std::vector<std::pair<std::string, std::string>>{
           {"a: 1\nb: 2\n§a: 3\n", "also on line 1"},
           {"a: §\"open\nb: 2\n", "never closed"},
           {"a: &x §'open\nb: 2\n", "never closed"},
           {"a: §\"open\nb: \"two\"\n", "never closed"},
           {"a: &a [1, §*a]\n", "its own anchor"},
           {"a: §*nowhere\n", "define &name"},
           {"a: caf§\xE9\n", "not UTF-8"},
           {"a: x§\x04y\n", "control character"},
           {"a§" + utf16(u"a: 1", false).substr(1), "UTF-16 without a byte order mark"},
           {"a: §\"\\0\"\n", "NUL"},
           {"a:\n§\tb: 1\n", "tab"},
           {"a:\n  b: 1\n§\tc: 1\n", "tab"},
           {"a:\n§\t- 1\n", "tab"},
           {"a: 1\n§---\nb: 2\n", "one YAML document"},
           {"{a: 1}§,\n", "one YAML document"},
           {"a: §!env X\n", "tags"},
           {"a: {§<<: 1}\n", "merges maps"},
           {"a: {§{task}}\n", "in quotes"},
           {"a: {b: $§{X}}\n", "in quotes"},
       })
    expect_error_at_mark(text, part, json_of);
}

TEST(Yaml, BoundsItsInput) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 25; ++i)
    bomb += replace_all(replace_all("aN: &aN [*aP, *aP]\n", "N", std::to_string(i)), "P",
                        std::to_string(i - 1));
  EXPECT_THAT(complaint(bomb), HasSubstr("aliases are expanded"));
  EXPECT_THAT(complaint(std::string(5000, '[') + std::string(5000, ']')), HasSubstr("nested"));
  EXPECT_THAT(complaint(std::string(limits::file_bytes + 1, '#')), HasSubstr("larger than 1 MiB"));
}

TEST(Yaml, GivesATreeOrAPlacedErrorForAnyText) {
  const auto pieces = split("a~: ~\n~  ~- ~[~]~{~}~,~\"~'~&x ~*x~<<~|~>~\t~#~---~?~!~\\~é~%", '~');
  Random random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto left = random.next() % 14; left > 0; --left)
      text += pieces[random.next() % pieces.size()];
    const auto result = complaint(text);
    ASSERT_TRUE(result == "no error" || (result.starts_with("f.yaml:") && is_utf8(result))) << text;
  }
}

TEST(YamlError, CountsCharactersAndPointsAtTheKey) {
  const auto root = yaml::parse("\uFEFF{name: \"é😀\", deadlin: 1}\r\n", "f.yaml");
  EXPECT_EQ(error_of([&] { return yaml::Map(root, "a task", "name deadline"); }),
            "f.yaml:1:14: unknown key \"deadlin\" in a task\n"
            "1 | {name: \"é😀\", deadlin: 1}\n"
            "  |              ^ did you mean \"deadline\"?");
}

TEST(YamlError, HidesSecretsInTheLine) {
  for (const std::string text : {
           "{u: \"redis://me:hunter2@h\", u: 1}",
           "{u: \"redis://:hunter2/#@h\", u: 1}",
           "{u: \"http://h/?a=1&api_key=hunter2\", u: 1}",
           "{API_KEY: hunter2, u: 1, u: 1}",
           "{\"Authorization\": \"Bearer hunter2\", u: 1, u: 1}",
           "{u: \"${MY_TOKEN:-hunter2}\", u: 1}",
           "{u: run --password hunter2, u: 1}",
           "{u: TOKEN=hunter2 run, u: 1}",
           "password: a\npassword: b, hunter2",
           "password: \"hunter2\n",
           "secret: |\n  hunter2\xFF\n",
       })
    EXPECT_THAT(complaint(text), AllOf(HasSubstr("***"), Not(HasSubstr("hunter2")))) << text;
  const std::string harmless = "{auth: {kind: credential}, TOKEN_URL: x, KEY: \"${K}\", auth: []}";
  EXPECT_THAT(complaint(harmless), HasSubstr(harmless));
}

TEST(YamlError, ShowsALongOrHostileLineSafely) {
  const auto message = complaint("{a: " + std::string(9000, 'x') + ", a: \u202E}");
  EXPECT_THAT(message, AllOf(StartsWith("f.yaml:1:9007: "), HasSubstr("\\u202e")));
  EXPECT_LT(message.size(), 400);
}

TEST(YamlScalar, ReadsBackAsItsText) {
  const auto pieces =
      split("a|No|null|1|.| |-|:|#|,|{|]|*|&|?|'|\"|\\|\n|\t|\x1b|\x7f|\u0085|\u2028|é|😀", '|');
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    Random random(seed);
    std::string text;
    for (auto left = random.next() % 5; left > 0; --left)
      text += pieces[random.next() % pieces.size()];
    const auto written = yaml::scalar(text);
    ASSERT_EQ(printable(written), written) << "seed " << seed;
    for (const auto& document : {"key: " + written, "{key: " + written + "}"})
      ASSERT_EQ(yaml::text(yaml::parse(document, "f.yaml").items.at(0)), text) << "seed " << seed;
  }
}

TEST(YamlScalar, HasQuotesOnlyWhereSomeReaderNeedsThem) {
  for (const auto* text : {"calendar POST /events/*", ".env", "../agent.py", "platform-team"})
    EXPECT_EQ(yaml::scalar(text), text);
  for (const std::string text : {"no", "True", ".5", ".inf", "2027-01-31", ""})
    EXPECT_EQ(yaml::scalar(text), '"' + text + '"');
}

}  // namespace
}  // namespace squall::plan
