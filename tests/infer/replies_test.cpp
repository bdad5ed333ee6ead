#include "infer/replies.h"

#include <gtest/gtest.h>

#include "infer/claims.h"

namespace squall::infer {
namespace {

ReplySummary::Kind kind_of_reply(std::string_view reply) {
  return summary_of_reply(R"(/notes {"text": "call Ana back", "order": "ord_81"})", reply).kind;
}

TEST(Replies, KnowsABareAcknowledgement) {
  for (const auto* reply :
       {"", "{}", "true", "OK", R"({"ok": true})", R"({"status": "queued", "errors": []})",
        R"({"success": true, "request_id": "r-9", "created_at": "2026-01-02T03:04:05Z"})",
        R"({"sent": true, "text": "call Ana back"})", "Email sent to the customer."})
    EXPECT_EQ(kind_of_reply(reply), ReplySummary::Kind::acknowledgement) << reply;
}

TEST(Replies, TakesDataForNoAcknowledgement) {
  using enum ReplySummary::Kind;
  for (const auto* reply :
       {R"({"available": true})", R"({"ok": true, "balance": 20})", R"({"id": 7})",
        R"({"status": "shipped"})", "The order was sent on Monday."})
    EXPECT_EQ(kind_of_reply(reply), value) << reply;
  EXPECT_EQ(kind_of_reply(R"({"id": 7, "plan": "pro", "seats": 4})"), record);
  EXPECT_EQ(kind_of_reply(R"({"hits": [{"title": "Refunds"}]})"), list);
  EXPECT_EQ(kind_of_reply(R"({"hits": []})"), list);
}

TEST(Replies, NamesOnlyTheIdsThatTheRequestLacks) {
  const auto ids = [](std::string_view reply) { return summary_of_reply("ord_81", reply).ids; };
  EXPECT_EQ(ids(R"({"ticket": {"number": 4}, "order_id": "ord_81", "trace_id": "t-1"})"), "4 ");
  EXPECT_EQ(ids("Created TK-1042 for ord_81."), "TK-1042 ");
  EXPECT_EQ(ids(R"({"ok": true, "ts": 1700000000})"), "");
}

TEST(Replies, FindsAnIdempotencyKeyInTheBody) {
  EXPECT_EQ(idempotency_key_in(R"({"text": "hi", "idempotencyKey": "k1"})"), "k1");
  EXPECT_EQ(idempotency_key_in(R"({"client_id": "k1"})"), "");
}

TEST(Trouble, IsNotNewWhereOnlyAValueDiffers) {
  EXPECT_TRUE(is_same_message("Booked your trip to Failsworth, ref ghjkmn",
                              "Booked your trip to Failsworth, ref qpnmkj"));
  EXPECT_FALSE(is_same_message("sync of the calendar had no errors, late",
                               "sync of the calendar had no errors, fine"));
  EXPECT_FALSE(is_same_message("WARN calendar is behind", "WARN cache is cold"));
}

}  // namespace
}  // namespace squall::infer
