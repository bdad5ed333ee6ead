#include "base/redact.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/base64.h"
#include "base/limits.h"
#include "base/text.h"

namespace squall {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Redactor, BlanksTheLongestSecretFirstAndSparesShortWords) {
  Redactor redactor;
  redactor.know("open");
  redactor.learn("open-sesame");
  redactor.learn("short");
  redactor.know("");
  EXPECT_EQ(redactor.redact("open-sesame, open, short"), "[redacted], [redacted], short");
}

TEST(Redactor, ForgetsOnlyOldSecretsFromTheWire) {
  Redactor redactor;
  redactor.know("from-the-file");
  for (std::size_t i = 0; i <= limits::learned_secrets; ++i)
    redactor.learn("<seen " + std::to_string(i) + ">");
  EXPECT_EQ(redactor.redact("from-the-file <seen 0> <seen 1>"), "[redacted] <seen 0> [redacted]");
}

TEST(Redactor, KnowsTheEnvironmentsSecrets) {
  const auto variables = {std::pair("REDACT_TEST_TOKEN", "from-a-variable"),
                          std::pair("REDACT_TEST_URL", "redis://:from-a-url@cache"),
                          std::pair("REDACT_TEST_NAME", "ordinary")};
  for (const auto& [name, value] : variables) setenv(name, value, 1);
  Redactor redactor;
  redactor.know_environment();
  for (const auto& [name, value] : variables) unsetenv(name);
  EXPECT_EQ(redactor.redact("from-a-variable from-a-url ordinary"),
            "[redacted] [redacted] ordinary");
}

TEST(Redactor, BlanksWhatLooksLikeACredential) {
  for (const auto* text :
       {"Authorization: Bearer abc1-hidden", "GET /?api_key=hidden&a=1",
        R"({"password": "hidden"})", R"({\"access_token\":\"hidden\"})",
        "postgres://app:hidden@db/x", "sk-hidden0123456789abcdef", "eyJhbGciOiJub25l.hidden.sig"})
    EXPECT_THAT(Redactor().redact(text), Not(HasSubstr("hidden")));
  for (const auto* text :
       {"the bearer token expired", "basic validation failed", "token: expired", "max_tokens=1000"})
    EXPECT_EQ(Redactor().redact(text), text);
}

TEST(Redactor, RedactsBeforeItShortens) {
  Redactor redactor;
  redactor.know("straddling-the-cut");
  const auto kept = redactor.evidence(std::string(limits::kept_line_bytes - 12, 'a') +
                                      "straddling-the-cut and on");
  EXPECT_THAT(kept, Not(HasSubstr("strad")));
  EXPECT_EQ(redactor.evidence("\x1b[31mred\x1b[0m \x1b[2J"), "red \\x1b[2J");
}

TEST(Redactor, SeesThroughEscapesAndBase64) {
  const std::string secret = "p%41ss/\"wörd\\n?>";
  Redactor redactor;
  redactor.know(secret);
  for (const auto& spelled :
       {secret, std::string("p%2541ss%2f%22w%C3%B6rd%5Cn%3F%3E"),
        std::string(R"(p%41ss\/\"w\u00f6rd\\n?>)"), std::string(R"(p%41ss/"w\xc3\xb6rd\\n?>)"),
        std::string(R"(p%41ss/\\\"wörd\\\\n?>)")})
    EXPECT_EQ(redactor.redact("<" + spelled + ">"), "<[redacted]>") << spelled;
  for (const std::string before : {"", "a", "me:", "user:"}) {
    const auto encoded = replace_all(to_base64(before + secret), "=", "");
    for (const auto& spelled : {encoded, "x" + encoded, replace_all(encoded, "/", "%2F"),
                                replace_all(replace_all(encoded, "/", "_"), "+", "-")})
      EXPECT_EQ(redactor.redact("<" + spelled + ">"), "<[redacted]>") << spelled;
  }
  EXPECT_EQ(redactor.without_known("100% of \\users\\ aGFybWxlc3M= \\"),
            "100% of \\users\\ aGFybWxlc3M= \\");
}

TEST(Redactor, FindsAnEncodedSecretAnywhereInALongText) {
  Redactor redactor;
  redactor.know("open sesame 1234");
  for (const std::size_t before : {32760, 49140, 100000}) {
    const std::string filler(before, ' ');
    EXPECT_EQ(redactor.without_known(filler + "open%20sesame%201234."), filler + "[redacted].");
  }
}

TEST(Redactor, BlanksBothSidesOfALineCutAnywhere) {
  const std::string secret = "0a1b2c3d4e5f6g7h8i9j0k1l";
  Redactor redactor;
  redactor.learn(secret);
  for (std::size_t at = 8; at + 8 <= secret.size(); ++at) {
    EXPECT_EQ(redactor.evidence("key " + secret.substr(0, at)), "key [redacted]");
    EXPECT_EQ(redactor.evidence("  " + secret.substr(at) + " used"), "  [redacted] used");
    EXPECT_EQ(redactor.evidence(secret.substr(at - 7, 9)), "[redacted]");
  }
  redactor.know("calendar-secret-1");
  EXPECT_EQ(redactor.evidence("cannot reach calendar"), "cannot reach calendar");
}

TEST(Redactor, KnowsWhatInAUrlIsACredential) {
  Redactor redactor;
  redactor.know_variable("DSN", "https://0123456789abcdef@errors/1?api_key=in%20query&q=ordinary");
  redactor.know_variable("CHAT_WEBHOOK", "https://someone@chat/notifications/T0123456789x");
  EXPECT_EQ(
      redactor.redact("0123456789abcdef, in query, ordinary, someone/notifications/T0123456789x"),
      "[redacted], [redacted], ordinary, someone/notifications/[redacted]");
}

TEST(Redactor, BlanksWhatLooksGeneratedThoughItWasNeverSeen) {
  EXPECT_EQ(Redactor().evidence("POST https://a.test/reset/Zk3vQ9xW2mLp7RtY/confirm gave 503"),
            "POST https://a.test/reset/[redacted]/confirm gave 503");
}

TEST(Redactor, KeepsTheCommitAndTheMachineOfARun) {
  const std::string commit = "9fceb02d0ae598e95dc970b74767f19372d61af8";
  Redactor redactor;
  redactor.know_variable("BUILD", commit);
  redactor.know("open-sesame");
  for (const auto& text : {commit, commit + "-dirty", std::string("ci@runner-7d9f8b6c5-x2x4z")})
    EXPECT_EQ(redactor.provenance(text), text);
  EXPECT_EQ(redactor.provenance("ada open-sesame"), "ada [redacted]");
}

TEST(Redactor, PutsBackOnlyWhatItSealedAndKnows) {
  Redactor redactor;
  redactor.know("Zk3vQ9xW2mLp7RtY");
  redactor.know("a guessable phrase");
  const std::string text = "use Zk3vQ9xW2mLp7RtY, a guessable phrase";
  const auto sealed = redactor.sealed(text);
  EXPECT_THAT(sealed, testing::MatchesRegex(R"(use \[redacted [0-9a-f]{6}\], a guessable phrase)"));
  EXPECT_EQ(redactor.unsealed(sealed), text);
  EXPECT_EQ(Redactor().unsealed(sealed), sealed);
}

TEST(Template, KeepsWordsAndOpensIdsAndSecrets) {
  Redactor redactor;
  redactor.know("plainsecret");
  for (const auto* path : {"/calendar/v3/events", "/api/chat.postMessage", "/v1beta/send_mail/",
                           "/oauth2/jwks", "/logs/_search", "/graphql", "jobs:dead-letter", ""})
    EXPECT_EQ(redactor.template_of(path), path);
  for (const auto& [path, wanted] :
       {std::pair("/users/42/notes/sq-3fa9c2d1-00007", "/users/*/notes/*"),
        std::pair("/bot123:AAbbCC/sendMessage", "/*/sendMessage"),
        std::pair("/services/T01/B02/xKqPzRtUvWyZ", "/services/*/*/*"),
        std::pair("/u/ann@a.test/plainsecret", "/u/*/*"),
        std::pair("/u/ann%40a.test/qzvkwxjf", "/u/*/*"), std::pair("done:77", "done:*")})
    EXPECT_EQ(redactor.template_of(path), wanted);
}

TEST(Template, MatchesItsPathHoweverLong) {
  for (const int parts : {3, 100, 5000}) {
    std::string path;
    for (int i = 0; i < parts; ++i) path += "/notes/" + std::to_string(i);
    const auto pattern = Redactor().template_of(path + "/end");
    EXPECT_TRUE(glob_matches(pattern, path + "/end")) << pattern;
    EXPECT_LE(pattern.size(), limits::kept_line_bytes + 1);
  }
}

TEST(Redactor, SeesThroughColours) {
  EXPECT_THAT(Redactor().evidence("{ password: \x1b[32m'hidden'\x1b[39m }"),
              Not(HasSubstr("hidden")));
}

}  // namespace
}  // namespace squall
