#include "base/redact.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/limits.h"

namespace squall {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Redactor, KnowsWhichNamesHoldSecrets) {
  for (const auto* name : {"OPENAI_API_KEY", "Authorization", "x-api-key", "Cookie", "DB_PASS",
                           "client_secret", "refresh_token", "X-Amz-Signature"})
    EXPECT_TRUE(names_a_secret(name)) << name;
  for (const auto* name : {"AUTH_URL", "Idempotency-Key", "max_tokens", "token_type", "KEYBOARD",
                           "SSH_AUTH_SOCK", "author"})
    EXPECT_FALSE(names_a_secret(name)) << name;
}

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

TEST(Redactor, SeesThroughColours) {
  EXPECT_THAT(Redactor().evidence("{ password: \x1b[32m'hidden'\x1b[39m }"),
              Not(HasSubstr("hidden")));
}

}  // namespace
}  // namespace squall
