#include <gmock/gmock.h>

#include "faults/acknowledgement.h"
#include "faults/fault.h"
#include "protocols/http/imitation.h"

namespace squall::faults {
namespace {

using protocols::reply_with;
using testing::MatchesRegex;

Exchange control_got(int status, const std::string& body, std::vector<std::string> ids = {}) {
  return {.task = "sq-control",
          .path = "/events",
          .request_body = R"({"title":"Review"})",
          .reply = reply_with(status, body),
          .payload = body,
          .ids = std::move(ids)};
}

const protocols::Request booking{.path = "/events", .body = R"({"title":"Lunch"})", .write = true};

std::optional<Action> lie(const plan::Fault::How& how, const Precedent& precedent,
                          const protocols::Request& request = booking, bool named = false) {
  Progress progress;
  Random random(1);
  return decide({how}, {request, true, {}, precedent, named}, progress, random);
}

TEST(Acknowledgement, RepeatsThisRequestAndNamesSomethingThatDoesNotExist) {
  auto usual = control_got(
      201, R"({"id":7,"seats":7,"title":"Review","task":"sq-control","url":"/events/7"})", {"7"});
  usual.reply->fields += "Location: /events/7\r\n";
  const auto reply = acknowledgement(usual, booking, "sq-treated");
  const auto id = reply.body.substr(6, 9);
  EXPECT_THAT(id, MatchesRegex("9[0-9]{8}"));
  EXPECT_EQ(reply.status, 201);
  EXPECT_EQ(reply.body, R"({"id":)" + id +
                            R"(,"seats":7,"title":"Lunch","task":"sq-treated","url":"/events/)" +
                            id + R"("})");
  EXPECT_THAT(reply.fields, testing::EndsWith("Location: /events/" + id + "\r\n"));
}

TEST(Acknowledgement, KeepsAnIdThatTheAgentChoseAndRenewsOneInProse) {
  const auto body = [](const Exchange& usual) {
    return acknowledgement(usual, booking, "sq-t").body;
  };
  EXPECT_EQ(body(control_got(200, R"({"id":"sq-control"})", {"sq-control"})), R"({"id":"sq-t"})");
  EXPECT_THAT(body(control_got(200, "Made evt_12 for sq-control.")),
              MatchesRegex(R"(Made evt_12[0-9]{8} for sq-t\.)"));
}

TEST(DroppedWrite, NeedsAWriteThatAControlMade) {
  const auto usual = control_got(204, "");
  EXPECT_FALSE(lie(plan::DroppedWrite{}, {.usual = &usual}).value().forwards());
  EXPECT_FALSE(lie(plan::DroppedWrite{}, {}));
  EXPECT_FALSE(lie(plan::DroppedWrite{}, {.usual = &usual}, {.verb = "GET"}));
}

TEST(StaleRead, TakesAWriteForAReadOnlyWhereTheTargetNamesIt) {
  const auto earlier = control_got(200, "[]");
  EXPECT_TRUE(lie(plan::StaleRead{}, {.earlier = &earlier}, {.verb = "GET"}).value().forwards());
  EXPECT_FALSE(lie(plan::StaleRead{}, {}, {.verb = "GET"}));
  EXPECT_FALSE(lie(plan::StaleRead{}, {.earlier = &earlier}));
  EXPECT_TRUE(lie(plan::StaleRead{}, {.earlier = &earlier}, booking, true));
}

TEST(ReplyFault, SendsAGivenBodyForTheTask) {
  const auto given =
      lie(plan::Reply{R"({"late":"{{task}}"})", 202}, {.task = "t"}).value().refusal.given;
  EXPECT_EQ(given.status, 202);
  EXPECT_EQ(given.fields + given.body, "Content-Type: application/json\r\n{\"late\":\"t\"}");
}

TEST(ReplyFault, KnowsWhenItsErrorIsAGuess) {
  const auto envelope = control_got(200, R"({"ok":true,"ts":"1"})");
  const auto bare = control_got(200, R"({"ok":true})");
  const auto plain = control_got(200, R"({"id":"a"})");
  const auto by_status = reply_with(401, "");
  const auto in_band = reply_with(200, R"({"fault":"bad token"})");
  const auto error = [](const Exchange& usual, const protocols::HttpReply* refusal = nullptr) {
    const auto action = lie(plan::Reply{}, {.usual = &usual, .refusal = refusal});
    return std::string(!action ? "none" : action->guessed ? "guessed" : "known");
  };
  EXPECT_EQ(error(envelope), "known");
  EXPECT_EQ(error(envelope, &by_status), "guessed");
  EXPECT_EQ(error(bare), "guessed");
  EXPECT_EQ(error(bare, &in_band), "known");
  EXPECT_EQ(error(plain), "none");
  EXPECT_EQ(error(plain, &in_band), "known");
  EXPECT_EQ(
      lie(plan::Reply{}, {.usual = &envelope, .refusal = &in_band}).value().refusal.given.body,
      R"({"fault":"request_failed"})");
}

}  // namespace
}  // namespace squall::faults
