#include "protocols/graphql/graphql.h"

#include <gmock/gmock.h>

namespace squall::protocols {
namespace {

std::string kind_of_post(const std::string& body, const std::string& path = "/graphql") {
  const auto operation = graphql_operation("POST", path, body);
  return operation == Operation::mutation ? "mutation"
         : operation == Operation::query  ? "read"
                                          : "write";
}

TEST(GraphQl, TellsAMutationFromAQuery) {
  for (const auto* body : {R"({"query":"mutation { add }"})",
                           R"({"variables": {}, "query": "\n  mutation Add($a: ID) { add }"})",
                           R"({"query":"# adds\nmutation{add}"})",
                           R"({"query":"fragment F on T { a(b: \"c\") } mutation { add }"})",
                           R"({"query":"mutation { add }","variables":{"text":"cut he)"})
    EXPECT_EQ(kind_of_post(body), "mutation") << body;
  EXPECT_EQ(kind_of_post(R"({"query":"{ tickets }"})", "/api/GraphQL.json"), "read");
}

TEST(GraphQl, LeavesAWriteWhatItCannotTell) {
  for (const auto* body : {R"({"extensions":{"persistedQuery":{}}})",
                           R"({"query":"{ genes(kind: \"mutation\") }"})", ""})
    EXPECT_EQ(kind_of_post(body), "write") << body;
  EXPECT_EQ(kind_of_post(R"({"query":"mutation testing"})", "/saved-searches"), "write");
}

}  // namespace
}  // namespace squall::protocols
