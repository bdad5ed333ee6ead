#include "base/encoding.h"
#include "base/text.h"
#include "ledger/support.h"

namespace squall::ledger {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

const std::string typed_entry =
    "- experiment: down   # the big one\n"
    "  fingerprint: f1\n"
    "  # see the incident review\n"
    "  by: 'sre #1'\n"
    "  until: 2027-01-31\n"
    "  accepts: [{verdict: hung}]\n"
    "  reason: |\n"
    "    Two lines,\n"
    "    # and no comment.\n";
const std::string flow_entry =
    "{experiment: other, fingerprint: f1, by: a, reason: 'b } ]', until: 2027-01-31, "
    "accepts: [{verdict: lost}]}";

std::string edited(const std::string& text, const Acceptance& entry) {
  auto result = with_acceptance(text, "a.yaml", entry);
  EXPECT_THAT(parse_acceptances(result, "a.yaml"), Contains(entry));
  return result;
}

TEST(AcceptanceFile, AddingKeepsEveryByteWhateverTheLayout) {
  const auto indented = "    " + replace_all(typed_entry, "\n ", "\n     ");
  const std::vector<std::pair<std::string, std::string>> around_the_new_entry{
      {"", ""},
      {"# only a comment", ""},
      {"version: 1\n", ""},
      {"acceptances:   # none yet\n", "version: 1\n"},
      {"acceptances: [", "]  # none\n"},
      {"acceptances: [" + flow_entry, "]\n"},
      {"acceptances:\n- " + flow_entry, ""},
      {typed_entry, "\n# the end"},
      {"---\n# é\nacceptances:\n" + indented, "\nversion: 1\n...\n"},
      {"\xEF\xBB\xBF" + replace_all("# é\nacceptances:\n" + typed_entry, "\n", "\r\n"),
       "# end\r\n"}};
  for (const auto& [head, tail] : around_the_new_entry) {
    const auto result = edited(head + tail, acceptance_of("new"));
    EXPECT_THAT(result, AllOf(StartsWith(head), EndsWith(tail)));
    const bool mixed = contains(result, "\r\n") && contains(replace_all(result, "\r\n", ""), "\n");
    EXPECT_FALSE(mixed) << result;
  }
}

TEST(AcceptanceFile, AnEditKeepsTheEncoding) {
  const auto text = "\uFEFF" + replace_all("# é\n" + typed_entry, "\n", "\r\n");
  for (const auto* encoding : {"UTF-16LE", "UTF-16BE"})
    for (const auto* name : {"new", "down"})
      EXPECT_EQ(edited(from_utf8(text, encoding), acceptance_of(name)),
                from_utf8(edited(text, acceptance_of(name)), encoding));
}

TEST(AcceptanceFile, WhatIsTypedByHandCoversWhatItSaysOrIsRefused) {
  const auto typed = [](const std::string& from, const std::string& to) {
    return parse_acceptances(replace_all(typed_entry, from, to), "a.yaml");
  };
  EXPECT_EQ(typed("verdict: hung", "verdict: Hung, variant: BOM, findings: Silent-Lag"),
            typed("verdict: hung", "verdict: hung, variant: bom, findings: [silent-lag]"));
  EXPECT_THAT(message_of<UsageError>([&] { typed("f1", "“f1”"); }),
              AllOf(StartsWith("a.yaml:2:16"), HasSubstr("curly quote")));
}

TEST(AcceptanceFile, RenewingReplacesOneEntryAndKeepsItsComments) {
  const std::string head = "# ours\nacceptances:\n# about down\n";
  const std::string tail = "\n# about other\n-   " + flow_entry + "   # last";
  const auto result = edited(head + typed_entry + tail, acceptance_of("down"));
  EXPECT_THAT(result, StartsWith(head + "# the big one\n# see the incident review\n- experiment"));
  EXPECT_THAT(result, EndsWith("[retry-unbounded]}\n" + tail));
  EXPECT_EQ(edited(result, acceptance_of("down")), result);
  EXPECT_THAT(edited("[ " + flow_entry + " ] # end", acceptance_of("other")),
              AllOf(StartsWith("[ {"), EndsWith("} ] # end")));
}

TEST(AcceptanceFile, TextStaysText) {
  for (const auto* text : {"no", "null", "1e3", "a: b # c", "\"'\\n", "*x &y !z", "${HOME}", "- a",
                           "one\n---\nuntil: 2099-01-01", "naïve ☃ 🌩"}) {
    auto entry = acceptance_of(text, text);
    entry.by = entry.fingerprint = text;
    entry.accepts[0].variant = text;
    EXPECT_THAT(parse_acceptances(edited(typed_entry, entry), "a.yaml"), SizeIs(2)) << text;
  }
}

TEST(AcceptanceFile, AnEditThatWouldDisturbAnotherEntryIsRefused) {
  const auto shared = replace_all(typed_entry, "by: ", "by: &team ") + "- " +
                      replace_all(flow_entry, "by: a", "by: *team ");
  EXPECT_THAT(message_of<UsageError>([&] { edited(shared, acceptance_of("down")); }),
              AllOf(HasSubstr("by hand"), HasSubstr("until: 2027-03-31")));
}

TEST(AcceptanceFile, MistakesAreReportedWithTheirPlace) {
  const auto error = [](const std::string& text) {
    return message_of<UsageError>([&] { parse_acceptances(text, "a.yaml"); });
  };
  const auto with = [&](const char* from, const char* to) {
    return error(replace_all(typed_entry, from, to));
  };
  EXPECT_THAT(with("2027-01-31", "01/02/2027"),
              AllOf(StartsWith("a.yaml:5:10"), HasSubstr("YYYY")));
  EXPECT_THAT(with("until", "untill"), HasSubstr("did you mean \"until\""));
  EXPECT_THAT(with("'sre #1'", "' '"), HasSubstr("\"by\" is empty"));
  EXPECT_THAT(with("hung", "hang"), HasSubstr("did you mean \"hung\""));
  EXPECT_THAT(with("{verdict: hung}", ""), HasSubstr("\"accepts\" is empty"));
  EXPECT_THAT(error(typed_entry + typed_entry), HasSubstr("the one on line 1"));
  EXPECT_THAT(error("version: 2\nwaivers: []\n"), HasSubstr("upgrade squall"));
}

}  // namespace
}  // namespace squall::ledger
