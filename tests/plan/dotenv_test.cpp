#include "plan/dotenv.h"

#include <gmock/gmock.h>

namespace squall::plan {
namespace {

Pairs dotenv(std::string_view text) {
  return parse_dotenv(text, [](const std::string& name) {
    return name == "OUTER" ? std::optional<std::string>("out") : std::nullopt;
  });
}

TEST(Dotenv, ReadsAFileAsPeopleSaveIt) {
  EXPECT_EQ(dotenv("\xef\xbb\xbf"
                   "A=1\r\n# B=no\r\n\r\n  export B = \"two # 2\" # why\r\nC='3'\r\n"
                   "D=http://h/#x # why\r\nE=\r\nF= # none\r\nnot a line\r\nG=a=b"),
            (Pairs{{"A", "1"},
                   {"B", "two # 2"},
                   {"C", "3"},
                   {"D", "http://h/#x"},
                   {"E", ""},
                   {"F", ""},
                   {"G", "a=b"}}));
}

TEST(Dotenv, ALineInsideQuotesSetsNothing) {
  EXPECT_EQ(dotenv("KEY=\"a\nURL=b\\n\\\"\"\nOPEN='x\nNEXT=y"),
            (Pairs{{"KEY", "a\nURL=b\n\""}, {"OPEN", "'x"}, {"NEXT", "y"}}));
}

TEST(Dotenv, FillsInVariablesOutsideSingleQuotesAndTheLastValueWins) {
  EXPECT_EQ(dotenv("A=0\nA=1\nB=${A}${OUTER}${NONE:-d}${\nC='${A}'"),
            (Pairs{{"A", "1"}, {"B", "1outd${"}, {"C", "${A}"}}));
}

}  // namespace
}  // namespace squall::plan
