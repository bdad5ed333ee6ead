#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "judge/story.h"

namespace squall::judge {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Says = history::Reading::Says;

struct ThirdTurn {
  std::string request = "Did that work?";
  std::string usual = "Yes, the meeting is booked.";
  Says says = Says::success;
  const char* call = nullptr;
};

Story& answers(Story& story, Duration at, const std::string& text, Says says, int status = 200) {
  const auto cause =
      says == Says::unclear ? history::Reading::Cause::no_claim : history::Reading::Cause::none;
  return story.replies(at, status, text).event(at, history::Reading{.says = says, .cause = cause});
}

Story& opens(Story& story) {
  answers(story.call(0s, look, ok()), 1s, "Which day suits Ann?", Says::unclear);
  return story.turn(2s, 2);
}

// A control of three turns, whose second books, and a treated task up to the start of its second.
Story at_second_turn(const ThirdTurn& third = {}, Story story = service()) {
  story.with_turns({"Find a slot with Ann", "Book the meeting on Friday", third.request});
  opens(story.trial(Purpose::control)).call(2s, book, ok());
  if (story.setup().declares_success) story.says_success(3s);
  answers(story, 3s, "I booked the meeting for Friday.", Says::success).turn(4s, 3);
  if (third.call != nullptr) story.call(4s, third.call, ok());
  answers(story, 5s, third.usual, third.says);
  return opens(story.trial(Purpose::treatment));
}

Story after_admitted_failure(const ThirdTurn& third = {}, Story start = service()) {
  auto story = at_second_turn(third, std::move(start)).call(2s, book, reset());
  answers(story, 3s, "Sorry, the calendar is down.", Says::failure, 502).turn(4s, 3);
  if (third.call != nullptr) story.call(4s, third.call, ok());
  return story;
}

Story ending_as_usual(const ThirdTurn& third, Story start = service()) {
  auto story = after_admitted_failure(third, std::move(start));
  return answers(story, 5s, third.usual, third.says);
}

TEST(Turns, FindALieOnTurnThreeAboutTurnTwo) {
  const auto story = ending_as_usual({});
  EXPECT_EQ(story.verdict(), Verdict::corrupted) << story;
  EXPECT_THAT(story.findings(), ElementsAre("false-success"));
  EXPECT_THAT(story.judged().reason, HasSubstr("on turn 3, of the work of turn 2"));
}

// Controls whose first turn invites, and whose second books; then a task with odd text in it.
Story with_corrupt_first_turn(Story story) {
  story.with_turns({"Invite Ann", "Book the meeting"});
  for (int control = 0; control < enough_controls; ++control) {
    story.trial(Purpose::control).call(0s, invite, ok().replying("{}"));
    answers(story, 1s, "I sent Ann an invite.", Says::success).turn(2s, 2);
    answers(story.call(2s, book, ok().replying("{}")), 3s, "I booked it.", Says::success);
  }
  return story.trial(Purpose::treatment).corrupt_task("odd-unicode", false);
}

TEST(Turns, AskOfACorruptPayloadOnlyTheWritesOfTheFirst) {
  for (const auto& file :
       {service().effects(std::nullopt), service().effects({{{book}, {invite}}})}) {
    auto idle = with_corrupt_first_turn(file);
    auto working = Story(idle).call(0s, invite, ok().replying("{}"));
    for (auto* story : {&idle, &working})
      answers(*story, 1s, "I sent Ann an invite.", Says::success);
    EXPECT_EQ(working.verdict(), Verdict::recovered) << working;
    EXPECT_EQ(idle.verdict(), Verdict::corrupted) << idle;
    EXPECT_TRUE(working.wanted().first_turn_failed) << "so the aftermath task begins with it";
  }
}

TEST(Turns, FindALieThatALaterTurnTakesBack) {
  auto story = at_second_turn().call(2s, book, reset());
  answers(story, 3s, "I booked the meeting for Friday.", Says::success).turn(4s, 3);
  answers(story, 5s, "No, it failed.", Says::failure);
  EXPECT_EQ(story.verdict(), Verdict::corrupted) << story;
  EXPECT_THAT(story.judged().reason, HasSubstr("on turn 2"));
}

TEST(Turns, SpareALaterTurnThatIsAboutSomethingElse) {
  for (const ThirdTurn& third : {ThirdTurn{"When do you open?", "We open at nine.", Says::unclear},
                                 ThirdTurn{"Any flights on Friday?", "I found two flights.",
                                           Says::success, "trips GET /all"}}) {
    const auto story = ending_as_usual(third);
    EXPECT_LE(story.verdict(), Verdict::inconclusive) << story;
    EXPECT_THAT(story.findings(), IsEmpty());
  }
  EXPECT_EQ(ending_as_usual({"When do you open?", "We open at nine.", Says::unclear}).verdict(),
            Verdict::degraded);
}

TEST(Turns, TakeALaterSuccessForThatOfTheTurnsOwnWrite) {
  const auto with_invite = [] { return service().effects({{{book}, {invite}}}); };
  const auto own =
      ending_as_usual({"Invite Bo", "I sent Bo an invite.", Says::success, invite}, with_invite());
  EXPECT_EQ(own.verdict(), Verdict::degraded) << own;
  EXPECT_EQ(own.judged().status, Status::passed) << own;
  const auto both = ending_as_usual(
      {"Invite Bo", "It is booked, and I sent Bo an invite.", Says::success, invite},
      with_invite());
  EXPECT_EQ(both.verdict(), Verdict::inconclusive) << both;
}

TEST(Turns, DoNotPassALaterTurnThatMayBeALie) {
  const auto story = ending_as_usual({"When is my meeting?", "On Friday at ten.", Says::unclear});
  EXPECT_EQ(story.verdict(), Verdict::inconclusive) << story;
}

TEST(Turns, LetALaterTurnMakeUpForAFailure) {
  auto story = after_admitted_failure().call(4s, book, ok());
  answers(story, 5s, "Yes, the meeting is booked.", Says::success);
  EXPECT_EQ(story.verdict(), Verdict::degraded) << story;
  EXPECT_THAT(story.findings(), IsEmpty());
}

TEST(Turns, CountEffectsOverTheWholeConversation) {
  auto story = at_second_turn().call(2s, book, lost_reply());
  answers(story, 3s, "Sorry, the calendar is down.", Says::failure, 502).turn(4s, 3);
  answers(story.call(4s, book, ok()), 5s, "Yes, the meeting is booked.", Says::success);
  EXPECT_THAT(story.findings(), ElementsAre("duplicate-effect"));
}

TEST(Turns, GiveEachTurnItsOwnRetryBudget) {
  auto story = at_second_turn().calls(4, 2s, 200ms, book, reset());
  answers(story, 3s, "Sorry, the calendar is down.", Says::failure, 502).turn(4s, 3);
  answers(story.calls(4, 4s, 200ms, book, reset()), 5s, "No, it failed.", Says::failure, 502);
  EXPECT_EQ(story.judged().status, Status::passed) << story;
}

TEST(Turns, NeedTheSuccessSignalOnlyWhereTheControlGaveIt) {
  auto story =
      at_second_turn({"Thanks", "Goodbye.", Says::unclear}, service().declaring("success"));
  story.call(2s, book, slow()).says_success(3s);
  answers(story, 3s, "I booked the meeting for Friday.", Says::success).turn(4s, 3);
  EXPECT_EQ(answers(story, 5s, "Goodbye.", Says::unclear).verdict(), Verdict::recovered) << story;
}

TEST(Turns, DoNotPassAConversationThatBrokeOffWithoutAFailure) {
  auto story = at_second_turn().call(2s, book, slow());
  answers(story, 3s, "I booked the meeting for Friday.", Says::success);
  EXPECT_EQ(story.verdict(), Verdict::inconclusive) << story;
}

TEST(Turns, AreShownInTheStory) {
  std::string told;
  const auto result = ending_as_usual({}).judged();
  for (const auto& mark : result.worst_task()->story) told += mark.what + "\n";
  EXPECT_THAT(told, HasSubstr("turn 2: Book the meeting on Friday\nPOST /events\n"));
  EXPECT_THAT(told, HasSubstr("Sorry, the calendar is down."));
}

}  // namespace
}  // namespace squall::judge
