#include "tasks/call_names.h"

#include <gmock/gmock.h>

#include "protocols/apis.h"

namespace squall::tasks {
namespace {

class StoredName : public testing::Test {
 protected:
  std::string of_user(const std::string& path, const protocols::Api* api = {},
                      const std::string& verb = "GET") {
    return names.of_user({"api", verb, path}, api, redactor).path;
  }
  std::string of_canary(const std::string& path) {
    return names.of_canary({"api", "GET", path}, {}, redactor).path;
  }

  Redactor redactor;
  CallNames names{{.faults = {{.target = plan::CallPattern::parse("api GET /zoo/b2b/*")}}}};
};

TEST_F(StoredName, OfAUsersCallHasOnlyCommonWords) {
  EXPECT_EQ(of_user("/reset/Zk3vQ9xW2mLp7RtY/ann@example.org"), "/reset/*/*");
  EXPECT_EQ(of_user("/ann/search/divorce-lawyer/ann-events"), "/*/search/*/*");
  EXPECT_EQ(of_user("cart:ann"), "cart:*");
  for (const auto* path : {"/v1/chat/completions", "/api/chat.postMessage", "/v2/batches/entries/",
                           "/oauth2/reset-password", "/access/write", "jobs:dead_letter"})
    EXPECT_EQ(of_user(path), path);
}

TEST_F(StoredName, OfAUsersCallAlsoHasTheWordsOfTheFileAndOfCanaries) {
  EXPECT_EQ(of_user("/zoo/b2b/giraffes/ann"), "/zoo/b2b/*/*");
  EXPECT_EQ(of_canary("/zoo/b2b/giraffes/17"), "/zoo/b2b/giraffes/*");
  EXPECT_EQ(of_user("/zoo/b2b/giraffes/17"), "/zoo/b2b/giraffes/*");
}

TEST_F(StoredName, KeepsTheNameOfAToolOrAModel) {
  const std::string model = "/v1beta/models/gemini-2.5-flash:generateContent";
  EXPECT_EQ(of_user(model, &protocols::gemini_api, "POST"), model);
  EXPECT_EQ(of_user("feed_giraffes_v2", &protocols::mcp_api, "call"), "feed_giraffes_v2");
  EXPECT_EQ(of_user("file:///ann/diary.txt", &protocols::mcp_api, "read"), "file:///*/*");
}

TEST_F(StoredName, TeachesTheRedactorAShortToken) {
  of_canary("/invitations/xK9mP2vQ/1042");
  EXPECT_EQ(redactor.redact("xK9mP2vQ of 1042"), "[redacted] of 1042");
}

}  // namespace
}  // namespace squall::tasks
