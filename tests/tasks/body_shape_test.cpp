#include "tasks/body_shape.h"

#include <gmock/gmock.h>

#include "base/limits.h"
#include "infer/digests.h"

namespace squall::tasks {
namespace {

std::vector<std::string> fields_in(std::string_view body, std::string_view query = "",
                                   const Redactor& redactor = {}) {
  std::vector<std::string> fields;
  for (const auto& field : shape_of(body, query, redactor).fields)
    fields.push_back(field.path + "=" + field.value);
  return fields;
}

TEST(BodyShape, HasPathsAndDigestsWithTheOutermostFirst) {
  const auto seven = infer::exact_digest("7");
  EXPECT_THAT(fields_in(R"({"items":[{"id":7}],"ok":false,"user_id":"7","errors":[]})", "page=%37"),
              testing::ElementsAre("?page=" + seven, "/ok=false", "/user_id=" + seven, "/errors=[]",
                                   "/items/0/id=" + seven));
  EXPECT_THAT(fields_in("plain text"),
              testing::ElementsAre("=" + infer::exact_digest("plain text")));
  EXPECT_THAT(fields_in(""), testing::IsEmpty());
}

TEST(BodyShape, HidesANameThatMayBeASecretAnIdOrAPerson) {
  Redactor redactor;
  redactor.know("vector-basket");
  for (const std::string name : {"vector-basket", "evt_17", "ann", "ann@example.org"}) {
    const auto hidden = "#" + infer::exact_digest(name);
    EXPECT_THAT(
        fields_in("{\"" + name + "\":null}", name, redactor),
        testing::ElementsAre("?" + hidden + "=" + infer::exact_digest(""), "/" + hidden + "=null"));
  }
}

TEST(BodyShape, SaysWhenALimitLeftFieldsOut) {
  const auto list = [](std::size_t items) {
    std::string text = "[1";
    while (--items > 0) text += ",1";
    return shape_of(text + "]", "", {});
  };
  EXPECT_FALSE(list(limits::shape_fields).partial);
  EXPECT_TRUE(list(limits::shape_fields + 1).partial);
  EXPECT_EQ(list(limits::shape_fields + 1).fields.size(), limits::shape_fields);
  EXPECT_TRUE(list(limits::shaped_body_bytes).partial);
  EXPECT_EQ(list(limits::shaped_body_bytes).fields.size(), 1);
}

}  // namespace
}  // namespace squall::tasks
