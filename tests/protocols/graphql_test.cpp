#include <gmock/gmock.h>

#include "protocols/exchange.h"

namespace squall::protocols {
namespace {

// Its kind and its operation. A `write` is one that is only assumed.
std::string kind_of_post(const std::string& body, const std::string& path = "/graphql") {
  const auto call = posted(path, body);
  EXPECT_EQ(call.access_known, call.mutation || !call.write) << body;
  return (call.mutation ? "mutation " : call.write ? "write " : "read ") + call.operation;
}

TEST(GraphQl, TellsAMutationFromAQuery) {
  for (const auto* body :
       {R"({"query":"mutation { add }"})",
        R"({"variables": {}, "query": "\n  mutation Add($a: ID) { add }"})",
        R"({"query":"# adds\nmutation{add}"})",
        R"({"query":"fragment F on T { a(b: \"c\") } mutation { add }"})",
        R"({"query":"mutation { x: add(a: {b: \"})\"}) @live { id } __typename }"})",
        R"({"query":"query A { list } mutation B { add }","operationName":"B"})",
        R"({"query":"mutation { add }","variables":{"text":"cut he)"})
    EXPECT_EQ(kind_of_post(body), "mutation add") << body;
  EXPECT_EQ(kind_of_post(R"({"query":"{ tickets }"})", "/api/GraphQL.json"), "read tickets");
  EXPECT_EQ(kind_of_post(R"({"query":"{ genes(kind: \"mutation\") }"})"), "read genes");
  EXPECT_EQ(kind_of_post(R"([{"query":"{ a b }"},{"query":"mutation { c }"}])"), "mutation a,b,c");
}

TEST(GraphQl, IsKnownByItsDocumentOnAnyPath) {
  EXPECT_EQ(kind_of_post(R"({"query":"query Mine { me { id } }"})", "/v2"), "read me");
  for (const auto* body : {R"({"query":"mutation testing"})", R"({"query":"{ a }"})",
                           R"({"query":"query { a }","title":"Mine"})", R"({"query":"query {"})"})
    EXPECT_EQ(kind_of_post(body, "/saved-searches"), "write ") << body;
}

TEST(GraphQl, GivesAPersistedOperationOneName) {
  const std::string start = R"({"operationName":"Add","extensions":{"persistedQuery":{}})";
  EXPECT_EQ(kind_of_post(start + "}"), "write Add");
  EXPECT_EQ(kind_of_post(start + R"(,"query":"mutation Add { add }"})"), "mutation Add");
  EXPECT_EQ(kind_of_post(""), "write ");
}

TEST(GraphQl, ReadsItsErrors) {
  const auto call = posted("/graphql", R"({"query":"mutation { add { id } }"})");
  const auto after = [&](std::string_view body) { return outcome_of(answered_with(call, body)); };
  for (const auto* body : {R"({"errors":[{"message":"Syntax"}]})",
                           R"({"data":null,"errors":[{"extensions":{"code":"UNAUTHENTICATED"}}]})",
                           R"({"data":{"add":{"userErrors":[{"field":"a"}]}}})",
                           R"({"data":{"add":{"success":false}}})"})
    EXPECT_EQ(after(body), "refused failed") << body;
  for (const auto* body : {R"({"data":{"add":null},"errors":[{"message":"No","path":["add"]}]})",
                           R"({"errors":[{"extensions":{"code":"INTERNAL_SERVER_ERROR"}}]})"})
    EXPECT_EQ(after(body), "unknown failed") << body;
  const auto made =
      answered_with(call, R"({"data":{"add":{"id":"t1","userErrors":[]}},"errors":[]})");
  EXPECT_EQ(outcome_of(made), "done");
  EXPECT_THAT(made.ids, testing::ElementsAre("t1"));
}

}  // namespace
}  // namespace squall::protocols
