#include "plan/pattern.h"

#include <gtest/gtest.h>

#include "plan/values.h"

namespace squall::plan {
namespace {

TEST(Pattern, NamesAnOperationAfterThePath) {
  const CallName call{"crm", "POST", "/graphql", true, "addTicket,addNote", "Open"};
  EXPECT_EQ(call.text(), "crm POST /graphql addTicket,addNote");
  for (const auto* text :
       {"crm", "crm POST /graphql", "crm MUTATION /graphql", "crm * * addNote",
        "crm POST /graphql add*", "crm POST /graphql Open", "crm POST /graphql addTicket,addNote"})
    EXPECT_TRUE(CallPattern::parse(text).matches(call)) << text;
  for (const auto* text : {"crm POST /graphql add", "crm POST /other addNote", "crm POST *Note"})
    EXPECT_FALSE(CallPattern::parse(text).matches(call)) << text;
  EXPECT_FALSE(CallPattern::parse("crm POST /a addNote").matches({"crm", "POST", "/a"}));
  EXPECT_TRUE(CallPattern::parse("jobs SET my key").matches({"jobs", "SET", "my key"}));
}

TEST(Pattern, MatchesTheBody) {
  const auto pattern = parse_call_pattern(R"(pay post /ops body~"kind": *"refund {{task}}")");
  const auto with = [](const std::string& body) {
    return CallName{.dependency = "pay",
                    .verb = "POST",
                    .path = "/ops",
                    .body = std::make_shared<const std::string>(body)};
  };
  EXPECT_TRUE(pattern.matches(with(R"({"kind": "refund sq-1"})")));
  EXPECT_FALSE(pattern.matches(with(R"({"kind": "quote sq-1"})")));
  EXPECT_FALSE(pattern.matches({"pay", "POST", "/ops"}));
  EXPECT_EQ(CallPattern::parse(pattern.text()).body, pattern.body);
  EXPECT_FALSE(CallPattern::parse("pay body~a").names_whole_dependency());
  EXPECT_FALSE(CallPattern::parse("pay body~(").matches(with("(")));
}

}  // namespace
}  // namespace squall::plan
