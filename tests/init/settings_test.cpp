#include "init/settings.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "base/text.h"

namespace squall::init {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> followed(const Settings& settings, const Choices& choices = {}) {
  std::vector<std::string> shown;
  for (const auto& watched_url : find_urls(settings, choices).watched)
    shown.push_back(join(watched_url.names, "+") + " " + watched_url.url.text());
  return shown;
}

TEST(FoundUrls, AreTheUrlsThatAnAgentMayCall) {
  for (const auto* name : {"CRM_URL", "search_endpoint", "OLLAMA_HOST", "SLACK_WEBHOOK_URL",
                           "IMAGE_API_URL", "OPENAI_API_BASE", "MCP_SERVER"})
    EXPECT_THAT(followed({{{name, "https://a.test/v1"}}}), testing::SizeIs(1)) << name;
  EXPECT_THAT(followed({{{"BACKEND", "redis://a.test/1"}, {"BUS", "amqps://a.test"}}}),
              testing::SizeIs(2));
}

TEST(FoundUrls, AreNotLinksDatabasesOrTheMachinesOwn) {
  for (const auto* name :
       {"HOMEPAGE", "HOMEPAGE_URL", "DOCS_URL", "OAUTH_REDIRECT_URI", "NEXT_PUBLIC_URL", "APP_URL",
        "JWT_ISSUER_URL", "HTTPS_PROXY", "npm_config_registry", "PIP_INDEX_URL", "SENTRY_DSN", "X"})
    EXPECT_THAT(followed({{{name, "https://a.test/"}}}), IsEmpty()) << name;
  for (const auto* value : {"mysql://u:p@a.test:3306/db", "https://a.test/terms.html",
                            "https://a.test/#top", "https://a.test/{id}", "a.test", ""})
    EXPECT_THAT(followed({{{"CRM_URL", value}}}), IsEmpty()) << value;
}

TEST(FoundUrls, ADatabaseIsKnownByItsSchemeOrByItsClientsVariables) {
  EXPECT_THAT(followed({{{"DB", "postgresql+psycopg://a.test/db"},
                         {"PGHOST", "b.test"},
                         {"PGSSLMODE", "require"}}}),
              ElementsAre("DB postgresql+psycopg://a.test/db",
                          "PGHOST+PGPORT+PGSSLMODE postgres://b.test?sslmode=require"));
  EXPECT_THAT(followed({{{"PGHOST", "/var/run/postgresql"}, {"PGPORT", "5433"}}}), IsEmpty());
}

TEST(FoundUrls, AKeyAloneMeansTheProvidersUsualHost) {
  EXPECT_THAT(
      followed({{{"OPENAI_API_KEY", "k"}, {"ANTHROPIC_API_KEY", ""}}, {{"GEMINI_API_KEY", "k"}}}),
      ElementsAre("OPENAI_BASE_URL https://api.openai.com/v1",
                  "GOOGLE_GEMINI_BASE_URL https://generativelanguage.googleapis.com"));
}

TEST(FoundUrls, AKeyForAnotherServerIsNotSentToTheUsualHost) {
  EXPECT_THAT(followed({{{"OPENAI_API_KEY", "k"}}, {{"OPENAI_API_BASE", "http://a.test/v1"}}}),
              ElementsAre("OPENAI_API_BASE http://a.test/v1"));
  EXPECT_THAT(followed({{{"OPENAI_API_KEY", "k"}, {"OPENAI_BASE_URL", "a.test"}}}), IsEmpty());
}

TEST(FoundUrls, TheEnvironmentOutranksTheFileAndEqualUrlsAreOne) {
  EXPECT_THAT(followed({{{"A_URL", "http://new.test"}},
                        {{"A_URL", "http://old.test"}, {"B_URL", "http://new.test"}}}),
              ElementsAre("A_URL+B_URL http://new.test"));
}

TEST(FoundUrls, TheUserHasTheLastWord) {
  const Settings settings{{{"APP_URL", "http://a.test"},
                           {"B_URL", "http://b.test"},
                           {"C_URL", "http://c.test"},
                           {"DATABASE_URL", "mysql://d.test"},
                           {"OPENAI_API_KEY", "k"}}};
  EXPECT_THAT(followed(settings, {{"B_URL", "c.test", "OPENAI_BASE_URL"}, {"APP_URL"}}),
              ElementsAre("APP_URL http://a.test"));
  EXPECT_THROW(followed(settings, {.route = {"DATABASE_URL"}}), UsageError);
}

}  // namespace
}  // namespace squall::init
