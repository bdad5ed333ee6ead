#include "ledger/support.h"

namespace squall::ledger {
namespace {

TEST(RetirementFile, StandsBesideTheAcceptanceAndReplacesOnlyARetirement) {
  const auto accepted = acceptance_of("down");
  auto retired = accepted;
  retired.rerun.reset();
  retired.retired = Retirement{"2027-03-31T09:00:00Z", {"20270331-085900-1e5000"}};
  auto text = with_acceptance(with_acceptance("", "f", accepted), "f", retired);
  retired.reason = "again";
  text = with_acceptance(text, "f", retired);
  const auto entries = parse_acceptances(text, "f");
  EXPECT_THAT(entries, testing::ElementsAre(accepted, retired));
  EXPECT_EQ(find_acceptance({retired}, "down", "f1"), nullptr);
}

TEST(RetirementFile, RefusesWhatIsHalfAnAcceptance) {
  const auto error = [](const std::string& keys) {
    return message_of<UsageError>([&] {
      parse_acceptances(
          "- {experiment: a, fingerprint: f, by: b, reason: r, accepts: {verdict: hung}, " + keys +
              "}",
          "f");
    });
  };
  using testing::HasSubstr;
  EXPECT_THAT(error("retired: true"), HasSubstr("is not a time"));
  EXPECT_THAT(error("retired: '2027-03-31T09:00:00Z', until: 2028-01-01"), HasSubstr("takes no"));
  EXPECT_THAT(error("until: 2028-01-01, runs: [a]"), HasSubstr("only a retirement"));
  EXPECT_THAT(error("retired: '2027-03-31T09:00:00Z'"), HasSubstr("nothing was thrown"));
}

}  // namespace
}  // namespace squall::ledger
