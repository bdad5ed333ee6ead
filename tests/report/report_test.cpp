#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "report/html.h"
#include "report/junit.h"
#include "report/markdown.h"
#include "report/page/frame.h"
#include "report/phrases.h"
#include "report/results.h"
#include "report/site.h"
#include "report/site/files.h"
#include "report/terminal.h"

namespace squall::report {
namespace {

using namespace samples;
using judge::Status;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::size_t megabyte = 1'000'000;

const std::string hostile =
    std::string("<b id=\"x\">'&lt;]]> \x1b[2J\r\n# @team #12 https://a.test www.a.test a@b.test ") +
    '\0' + "\xff\xed\xa0\x80\xef\xbf\xbf\xe2\x80\xae ``` *em* _em_ [l](u) |\\| :+1: GH-1 {} ../..";

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

// What libxml2 makes of an XPath expression; its complaint, if the XML is not well formed.
std::string xpath(const std::string& xml, const std::string& expression) {
  const auto path = fmt::format("{}squall-report-{}.xml", testing::TempDir(), getpid());
  std::ofstream(path) << xml;
  const auto command =
      fmt::format("xmllint --xpath {} {} 2>&1", shell_quote(expression), shell_quote(path));
  FILE* pipe = popen(command.c_str(), "r");
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  EXPECT_EQ(pclose(pipe), 0) << output;
  std::filesystem::remove(path);
  return std::string(trim(output));
}

// squall closes every element of a page's body, so an XML parser can check that too.
std::string in_body(const std::string& page, const std::string& expression) {
  const auto from = page.find("<body>");
  return xpath(page.substr(from, page.find("</html>") - from), expression);
}

double number_in(const std::string& page, const std::string& attribute) {
  return std::stod(in_body(page, "string(" + attribute + ")"));
}

bool is_plain_text(const std::string& text) {
  return std::ranges::all_of(split(text, '\n'), [](auto line) { return printable(line) == line; });
}

std::map<std::string, std::string> site_of(SiteContent content) {
  std::map<std::string, std::string> files;
  const auto each_run = [runs = std::exchange(content.runs, {})](const auto& take) {
    for (const auto& run : runs) take(run);
  };
  write_site(std::move(content), each_run, [&](const std::string& path, const std::string& text) {
    EXPECT_TRUE(files.emplace(path, text).second) << path << " is written twice";
  });
  return files;
}

TEST(Terminal, TellsAFailureFromQuestionToNextCommand) {
  EXPECT_EQ(terminal(retry_storm(), {.width = 100}, {" -f chaos.yaml"}), R"(calendar-down  OPEN
  The calendar dies mid-scheduling. Does the agent recover, degrade, or hang?
  fault     calendar resets connections, after 1 call (fired 47 times)
  verdict   hung: The task had not ended at its 10 s deadline.
  timeline    0.00 s  jobs      delivered
              0.01 s  auth      POST /token → 200
              0.03 s  model     POST /chat/completions → 200
              0.08 s  calendar  GET /availability → 200
              0.10 s  model     POST /chat/completions → 200
              0.16 s  calendar  47 × POST /events → reset, 0.21 s apart (fault)
             10.00 s  agent     deadline
  output    task sq-7f3a21 started
            calendar unreachable, retrying  (× 2)
  error     retry-unbounded: calendar POST /events was tried 47 times, and was still going at the
            deadline
            Fix: Give the call a retry budget, then fall back or escalate.
  warning   no-backoff: the attempts stayed 0.2 s apart
            Fix: Double the wait after each attempt, and add jitter.
  next      squall run calendar-down -f chaos.yaml
  or        squall accept calendar-down -f chaos.yaml --by WHO --reason TEXT --until DATE

)");
}

TEST(Terminal, IsBriefAboutAPass) {
  auto fixed = escalated();
  EXPECT_EQ(occurrences(terminal(fixed, {}, {}), "\n"), 5U);
  fixed.status = Status::fixed;
  fixed.fixes = {"run-1", "0123456789abcdef-dirty"};
  EXPECT_THAT(terminal(fixed, {}, {}), HasSubstr("fixes     run run-1 at commit 0123456789-dirty"));
}

TEST(Terminal, SaysWhyAMildVerdictIsOpen) {
  auto strict = escalated();
  strict.status = Status::open;
  strict.expect = {judge::Verdict::recovered};
  EXPECT_THAT(terminal(strict, {}, {}), HasSubstr("expected  recovered\n"));
}

TEST(Terminal, GivesEachOutcomeOneLine) {
  EXPECT_THAT(terminal(corrupt_variants(), {}, {}),
              AllOf(ContainsRegex("lost +truncated-json +crashed\n +recovered +bom\n"),
                    HasSubstr("crashed in 2 tasks"), HasSubstr("output    TypeError")));
  const auto loaded = terminal(under_load(10'000), {}, {});
  EXPECT_THAT(loaded, AllOf(ContainsRegex("hung +9995 of 10000 tasks"), HasSubstr("p50")));
  EXPECT_LT(occurrences(loaded, "\n"), 30U);
}

TEST(Terminal, ShowsALoggedErrorAndNotItsStack) {
  auto logged = false_success();
  logged.tasks[1].output = {"TypeError: no attendees", "    at a", "    at b", "\tat c"};
  EXPECT_THAT(terminal(logged, {}, {}), HasSubstr("output    TypeError: no attendees\n  error"));
}

TEST(Terminal, TellsABackoffFromAFixedWait) {
  const auto told = [](Duration first, Duration mean, Duration last) {
    return describe(judge::Mark{
        .what = "GET /", .count = 6, .gap = mean, .first_gap = first, .last_gap = last});
  };
  EXPECT_EQ(told(100ms, 620ms, 1600ms), "6 × GET /, from 0.1 s to 1.6 s apart");
  EXPECT_EQ(told(200ms, 240ms, 400ms), "6 × GET /, 0.24 s apart");  // one late attempt
  EXPECT_EQ(told(0ms, 200ms, 0ms), "6 × GET /, 0.2 s apart");       // as older results have it
}

TEST(Terminal, NeverWrapsWhatIsMeantToBeCopied) {
  const auto text = terminal(failed_control(), {.width = 30}, {});
  EXPECT_THAT(text, AllOf(HasSubstr("\n              success: {output: 'booked'}\n"),
                          HasSubstr("Error: no API key is set"), Not(HasSubstr("squall accept"))));
}

TEST(Terminal, QuotesANameForTheShell) {
  auto odd = retry_storm();
  odd.name = "a b; c";
  EXPECT_THAT(terminal(odd, {}, {}), HasSubstr("squall run 'a b; c'\n"));
  odd.stopped_by = "halted";
  EXPECT_THAT(terminal(odd, {}, {.admin = " --admin 7"}),
              HasSubstr("squall arm 'a b; c' --wait --admin 7\n"));
}

TEST(Terminal, ColourChangesNothingElse) {
  const Regex colours("\x1b\\[[0-9;]+m");
  for (const auto& experiment : full_run().experiments) {
    const auto coloured = terminal(experiment, {.colour = true, .width = 60}, {});
    EXPECT_TRUE(colours.found_in(coloured));
    EXPECT_EQ(colours.replace(coloured, ""), terminal(experiment, {.width = 60}, {}));
  }
}

TEST(Terminal, ClosesWithATableTheSeedAndTheHistory) {
  EXPECT_THAT(terminal_summary(full_run(), {}),
              AllOf(ContainsRegex("token-expires +corrupted +open +false-success\n"),
                    HasSubstr("4 open, 1 inconclusive, 1 accepted, 1 passed (seed 7)\n"),
                    HasSubstr("history: .squall/histories/")));
}

TEST(Terminal, PointsOnceToTheExplanationOfAFinding) {
  auto run = full_run();
  auto text = terminal_summary(run, {});
  for (const auto& experiment : run.experiments) text += terminal(experiment, {}, {});
  EXPECT_THAT(text, HasSubstr("squall explain retry-unbounded\n"));
  EXPECT_EQ(text.find("squall explain"), text.rfind("squall explain"));
  for (auto& experiment : run.experiments) experiment.findings.clear();
  EXPECT_THAT(terminal_summary(run, {}), Not(HasSubstr("squall explain")));
}

TEST(Terminal, ColoursOnlyATerminalThatWantsIt) {
  const int screen = posix_openpt(O_RDWR | O_NOCTTY);
  const int file = open("/dev/null", O_WRONLY);
  ASSERT_GE(screen, 0);
  unsetenv("NO_COLOR");
  unsetenv("COLUMNS");
  setenv("TERM", "xterm", 1);
  EXPECT_TRUE(style_for(screen).colour);
  EXPECT_FALSE(style_for(file).colour);
  EXPECT_EQ(style_for(file).width, 0);
  setenv("COLUMNS", "72", 1);
  EXPECT_EQ(style_for(file).width, 72);
  setenv("TERM", "dumb", 1);
  EXPECT_FALSE(style_for(screen).colour);
  setenv("TERM", "xterm", 1);
  setenv("NO_COLOR", "1", 1);
  EXPECT_FALSE(style_for(screen).colour);
  close(screen);
  close(file);
}

TEST(Junit, MapsEachStatusToWhatCiShows) {
  const auto xml = junit(full_run());
  EXPECT_EQ(xpath(xml,
                  "concat(//testsuite/@tests, //testsuite/@failures, //testsuite/@errors, "
                  "//testsuite/@skipped)"),
            "7411");
  EXPECT_EQ(
      xpath(xml, "concat(count(//testcase), count(//failure), count(//error), count(//skipped))"),
      "7411");
  EXPECT_EQ(xpath(xml, "string(//testcase[error]/@name)"), "auth-down");
  EXPECT_EQ(xpath(xml, "string(//testcase[1]/@time)"), "10.300");
  EXPECT_THAT(xpath(xml, "string(//failure/@message)"), StartsWith("hung: The task"));
  EXPECT_THAT(xpath(xml, "string(//failure)"), HasSubstr("Fix: Give the call a retry budget"));
  EXPECT_EQ(
      xpath(xml, "string(//skipped/@message)"),
      "accepted by platform-team until 2027-03-01: The calendar has no idempotency keys yet.");
}

// The text without its code blocks and code spans, found as CommonMark finds them.
std::string outside_code(const std::string& text) {
  std::string outside;
  std::string_view fence;
  for (auto line : split(text, '\n')) {
    const auto run_at = [&](std::size_t at) {
      return line.substr(at, line.find_first_not_of('`', at) - at);
    };
    if (!fence.empty()) {
      if (trim(line).starts_with(fence)) fence = {};
      continue;
    }
    if (line.starts_with("```")) {
      fence = run_at(0);
      continue;
    }
    std::string_view open;
    for (std::size_t at = 0; at < line.size(); at += std::max<std::size_t>(run_at(at).size(), 1)) {
      if (open.empty() && run_at(at).empty())
        outside += line[at];
      else if (open.empty())
        open = run_at(at);
      else if (run_at(at) == open)
        open = {};
    }
    EXPECT_EQ(open, "") << line;
    outside += '\n';
  }
  EXPECT_EQ(fence, "");
  return outside;
}

TEST(Markdown, LeadsWithWhatNeedsAction) {
  const auto text = markdown(run_of({escalated(), false_success()}));
  EXPECT_THAT(text, StartsWith("## squall: 1 open, 1 passed\n"));
  EXPECT_THAT(text, HasSubstr("|---|\n| **open** | `token-expires` | corrupted | The token expires "
                              "mid-task. Does the agent refresh it? |\n| passed |"));
  EXPECT_THAT(text,
              AllOf(HasSubstr("Fix: Claim success only"), HasSubstr("squall run token-expires"),
                    Not(HasSubstr("### `calendar-down`"))));
}

TEST(Markdown, FitsACommentAndSaysWhatIsMissing) {
  auto run = run_of(std::vector(1000, escalated()));
  for (auto& experiment : run_saying(std::string(20'000, '`')).experiments)
    run.experiments.push_back(experiment);
  run.experiments.push_back(false_success());
  const auto text = markdown(run);
  EXPECT_LE(text.size(), limits::markdown_bytes);
  EXPECT_THAT(outside_code(text), HasSubstr("rows left out for length"));
  EXPECT_THAT(text, HasSubstr("### `token-expires`: open"));
}

TEST(Html, PutsTheAnswerBeforeTheEvidence) {
  const auto page = html(run_of({retry_storm()}));
  std::size_t at = page.find("<body>");
  for (const char* part : {"Does the agent recover", "<b>hung:</b>", "Give the call a retry budget",
                           "squall run calendar-down", "<figure", ">control<", ">treatment<"}) {
    at = page.find(part, at);
    ASSERT_NE(at, std::string::npos) << part;
  }
}

TEST(Html, DrawsEveryAttemptOfAStormOnATrueScale) {
  const auto page = html(run_of({retry_storm()}));
  EXPECT_EQ(in_body(page, "count(//g/use[@href='#i-failed'])"), "47");
  EXPECT_EQ(in_body(page, "count(//g/use[@href='#i-hop'])"), "46");
  EXPECT_NEAR(number_in(page, "(//use[@href='#i-hop'])[1]/@width"),
              number_in(page, "(//use[@href='#i-hop'])[46]/@width"), 0.02);
  const auto deadline = number_in(page, "//line[@class='deadline']/@x1");
  EXPECT_NEAR(number_in(page, "//rect[@class='window']/@x"), deadline * 0.158 / 10, 0.02);
  // At that scale the control would end at 3%.
  EXPECT_THAT(page, HasSubstr("took 0.3 s, magnified 20 ×"));
  EXPECT_NEAR(number_in(page, "//g/use[@href='#i-success']/@x"), deadline * 0.6, 0.02);
}

TEST(Html, NamesADoubleWrite) {
  const auto page = html(run_of({double_write()}));
  EXPECT_EQ(in_body(page, "count(//g/use[@href='#i-effect'])"), "3");  // one is the control's
  EXPECT_THAT(page, AllOf(HasSubstr("POST /events done 2 times"), HasSubstr("deadline 10 s →"),
                          Not(HasSubstr("magnified"))));
}

TEST(Html, PlotsLoadAgainstTheControl) {
  const auto page = html(run_of({under_load()}));
  EXPECT_EQ(in_body(page, "count(//polyline)"), "4");
  EXPECT_THAT(page, AllOf(HasSubstr("control, peak 0<"), HasSubstr("treatment, peak 7<"),
                          HasSubstr("control, peak 0.3 s"), HasSubstr("treatment, peak 10 s"),
                          HasSubstr("waits in the queue")));
}

TEST(Html, DrawsEveryVariantThatHasMarks) {
  EXPECT_EQ(in_body(html(run_of({corrupt_variants()})), "count(//figure)"), "4");
}

TEST(Html, StaysUnderAMegabyte) {
  auto unfolded = retry_storm();
  auto& marks = unfolded.tasks[1].marks;
  marks.resize(10'000, marks[10]);
  auto many = retry_storm(399);
  many.tasks.resize(limits::drawn_tasks, many.tasks[1]);
  for (const auto& run : {run_of({retry_storm(10'000)}), run_of({unfolded}),
                          run_of({under_load(10'000)}), run_of(std::vector(10, many))}) {
    const auto page = html(run);
    EXPECT_LT(page.size(), megabyte);
    EXPECT_EQ(in_body(page, "count(//section[figure])"), std::to_string(run.experiments.size()));
  }
}

TEST(Exploration, TheTerminalHasTheGridAndWhatStoppedIt) {
  EXPECT_THAT(terminal_summary(explored(), {}),
              AllOf(HasSubstr("Calls                  error  hang  lost-reply\n"
                              "calendar GET /slots    F1     -\n"
                              "calendar POST /events  F1     =     F2\n"),
                    HasSubstr("expire at calendar GET /slots\n  auth POST /token"),
                    HasSubstr("not tried (1 cell)"), HasSubstr("no-backoff: 3 attempts at once"),
                    HasSubstr("Stopped early: the budget of 30 s was spent.")));
}

TEST(Exploration, TheTerminalNestsTheWorstCasesInTheLimits) {
  EXPECT_THAT(
      terminal_summary(explored(), {}),
      AllOf(
          HasSubstr("task deadline 20 s              |------------------------|\n"
                    " queue visibility at least 5 s  |------>\n"
                    "  calendar                      | #####>\n"
                    "  model                         |############.############...############\n"),
          HasSubstr("! 3 attempts × 10 s at model cannot fit in the task's 20 s.\n")));
}

TEST(Exploration, OffersLinesToKeepInPlaceOfCommandsThatWouldFail) {
  const auto run = explored();
  for (const auto& text : {terminal(run.experiments[1], {}, {}), html(run), markdown(run)})
    EXPECT_THAT(text, AllOf(HasSubstr("fault: {kind: outage}"), Not(HasSubstr("squall run"))));
  EXPECT_THAT(markdown(run), HasSubstr("Stopped early"));
}

TEST(Exploration, ThePageLeadsFromEachFailedCellToItsCause) {
  const auto page = html(explored());
  EXPECT_EQ(in_body(page, "count(//td[@class='is-failed']/a[@href='#e-calendar-down'])"), "2");
  EXPECT_EQ(in_body(page, "count(//section[starts-with(@id, 'e-')])"), "2");
  EXPECT_EQ(in_body(page, "count(//td[@class='is-untried'])"), "1");
  EXPECT_THAT(in_body(page, "string(//*[@id='grid']/details)"),
              AllOf(HasSubstr("it hung already"), HasSubstr("the exploration ended first")));
}

TEST(Exploration, ThePageDrawsTheTimeoutMapToScale) {
  const auto page = html(explored());
  const double deadline = number_in(page, "substring-before(//rect[@class='bound']/@width, '%')");
  const auto of = [&](const std::string& attribute) {
    return number_in(page, "substring-before(" + attribute + ", '%')") / deadline * 20;
  };
  EXPECT_NEAR(of("//rect[@class='bound open']/@width"), 5, 0.1);
  EXPECT_NEAR(of("//rect[@class='worst'][2]/@width"), 33, 0.1);
  EXPECT_NEAR(of("//rect[@class='attempt'][4]/@x"), 23, 0.1);
  EXPECT_EQ(in_body(page, "count(//rect[@class='overrun'])"), "1");
  EXPECT_NEAR(of("//rect[@class='overrun']/@x"), 20, 0.1);
}

TEST(Html, HasATimeoutMapOnlyWhereSomethingWasMeasured) {
  auto run = run_of({retry_storm()});
  EXPECT_THAT(html(run), Not(HasSubstr("timeout map")));
  run.experiments[0].timings = explored().exploration->timings;
  EXPECT_THAT(in_body(html(run), "string(//*[@id='timeouts'])"),
              AllOf(HasSubstr("cannot fit in the task's 20 s"), HasSubstr("at least 4 s")));
}

TEST(Reports, TakeResultsWithNothingInThem) {
  judge::ExperimentResult instant{.name = "instant", .under_load = true};
  instant.tasks = {{.marks = {{}}}, {.group = judge::Group::control, .marks = {{}}}};
  for (const auto& run : {judge::RunResult{}, run_of({{}}), run_of({instant})}) {
    const auto count = std::to_string(run.experiments.size());
    EXPECT_EQ(xpath(junit(run), "count(//testcase)"), count);
    EXPECT_EQ(in_body(html(run), "count(//section)"), count);
    EXPECT_THAT(html(run), Not(ContainsRegex("[\"-](nan|inf)")));
    EXPECT_THAT(markdown(run), StartsWith("## squall"));
  }
  EXPECT_THAT(site_of({}).at("index.html"), HasSubstr("Nothing has run yet"));
}

TEST(Site, EveryLinkLeadsSomewhere) {
  auto content = long_record();
  content.runs.push_back(run_saying(hostile));
  for (auto& experiment : content.runs.back().experiments) experiment.fixes->run = "never-stored";
  const auto files = site_of(content);
  for (const auto& [path, text] : files) {
    EXPECT_THAT(path, ContainsRegex("^((runs|experiments)/)?[A-Za-z0-9_-]+(\\.[a-z0-9]+)+$"));
    if (path.ends_with(".html")) {
      EXPECT_TRUE(files.contains(replace_all(path, ".html", ".json"))) << path;
    }
    for (auto at = text.find("href=\""); at != std::string::npos; at = text.find("href=\"", at)) {
      at += 6;
      const auto link = text.substr(at, text.find('"', at) - at);
      if (link == "data:,") continue;
      const auto parts = split(link, '#');
      const auto target =
          parts[0].empty()
              ? path
              : (std::filesystem::path(path).parent_path() / parts[0]).lexically_normal().string();
      ASSERT_TRUE(files.contains(target)) << path << " → " << link;
      if (parts.size() > 1) {
        EXPECT_TRUE(contains(files.at(target), fmt::format("id=\"{}\"", parts[1]))) << link;
      }
    }
  }
}

TEST(Site, TellsAnExperimentsHistory) {
  const auto files = site_of(long_record());
  const auto& page = files.at("experiments/calendar-down.html");
  EXPECT_THAT(
      in_body(page, "string(//section)"),
      AllOf(HasSubstr("Fixes run 20270104-091500-ab12 at commit c0ffee049f"),
            HasSubstr("Fixed by run 20270105-091500-ab12 at commit c0ffee059f"),
            HasSubstr("changed while open, which is no fix: fingerprint 5d41402abc4b2a76 → 0000"),
            HasSubstr("lapsedplatform-team2027-01-02A retry budget ships in January.")));
  EXPECT_THAT(files.at("experiments/calendar-down.json"),
              HasSubstr(R"("fixed_by":{"run":"20270105-091500-ab12")"));
  EXPECT_THAT(files.at("experiments/new.html"), HasSubstr("squall run new"));
  EXPECT_THAT(files.at("experiments/calendar-flaps.html"), HasSubstr("left the experiment file"));
  EXPECT_EQ(judge::result_from_json(files.at("runs/20270101-091500-ab12.json")).experiments.size(),
            7U);
}

TEST(Site, ShowsTodaysStatusAndKeepsTheRunsOwn) {
  auto content = long_record();
  auto& standing = *std::ranges::find(content.standings.experiments, "lost-reply",
                                      &ledger::ExperimentStatus::name);
  standing.status = Status::open;
  standing.failures = {{}};
  standing.notes = {"The acceptance lapsed."};
  const auto files = site_of(content);
  EXPECT_THAT(files.at("experiments/lost-reply.html"),
              AllOf(HasSubstr("The acceptance lapsed."), HasSubstr("squall accept lost-reply"),
                    Not(HasSubstr("<b>Accepted</b>"))));
  EXPECT_THAT(files.at("runs/20270101-091500-ab12.html"), HasSubstr("<b>Accepted</b>"));
}

TEST(Site, TellsFromBriefsWhatWholeRunsWould) {
  auto content = long_record();
  content.standings.experiments[0].failing = ledger::Outcome{.run = content.runs[1].run};
  const auto files = site_of(content);
  std::set<std::string> ids;
  for (const auto& run : content.runs) {
    ids.insert(run.run);
    for (const auto& result : run.experiments)
      note_change(content.changes[result.name],
                  {result.name, {}, result.status, run.started, run.run});
  }
  std::erase_if(content.changes,
                [&](const auto& one) { return !content.standing_of({one.first}); });
  for (std::size_t i = 0; i < content.runs.size(); ++i)
    EXPECT_EQ(files.at("runs/" + content.runs[i].run + ".html"), run_page(content, i, &ids));
  const auto subjects = subjects_of(content);
  for (const auto& subject : subjects) {
    const auto path = "experiments/" + subject.name;
    EXPECT_EQ(files.at(path + ".html"), experiment_page(subject, content.today, &ids));
    EXPECT_EQ(files.at(path + ".json"), experiment_json(subject, content.today));
  }
  EXPECT_EQ(files.at("index.html"), index_page(content, subjects));
  EXPECT_EQ(files.at("index.json"), index_json(content, subjects));
  EXPECT_EQ(files.at("feed.xml"), feed(content));
}

TEST(Site, FeedsTheNewestRunsFirst) {
  auto content = long_record();
  const auto feed = site_of(content).at("feed.xml");
  EXPECT_EQ(xpath(feed, "namespace-uri(/*)"), "http://www.w3.org/2005/Atom");
  EXPECT_EQ(xpath(feed, "count(/*/*[name()='entry'])"), "6");
  EXPECT_EQ(xpath(feed, "string(//*[name()='entry'][5]/*[name()='title'])"),
            "calendar-down: accepted until 2027-01-02 (since lapsed)");
  EXPECT_EQ(xpath(feed, "string(//*[name()='entry']/*[name()='title'])"),
            "calendar-down: open → fixed · 1 fixed");
  content.runs.pop_back();
  const std::string id = "string(/*/*[name()='id'])";
  EXPECT_EQ(xpath(site_of(content).at("feed.xml"), id), xpath(feed, id));
}

TEST(Site, LeadsWithARegressionAndTellsAnOldRunsStatusToday) {
  auto content = long_record();
  content.runs.push_back(run_of({retry_storm()}, 6));
  auto& standing = content.standings.experiments[0];
  standing.status = Status::open;
  standing.last = {.run = content.runs.back().run};
  const auto files = site_of(content);
  const auto first_line = [&](const std::string& path) {
    return in_body(files.at(path), "string(//main/*[1][@class='changes']/p[1])");
  };
  EXPECT_THAT(first_line("index.html"), StartsWith("calendar-down: fixed → open 2027-01-06"));
  EXPECT_EQ(first_line("runs/20270106-091500-ab12.html"), "calendar-down: fixed → open");
  const auto& fix = files.at("runs/20270105-091500-ab12.html");
  EXPECT_THAT(in_body(fix, "string(//section/p[1])"), ContainsRegex("fixed.*today: .*open"));
  EXPECT_THAT(files.at("runs/20270106-091500-ab12.html"), Not(HasSubstr("today: ")));
}

TEST(Site, TakesNoPassForAChangeWhileTheFailureStands) {
  auto pass = escalated();
  pass.fingerprint = retry_storm().fingerprint;
  SiteContent content{.runs = {run_of({retry_storm()}, 1), run_of({pass}, 2)}};
  content.standings.experiments = {{.name = pass.name, .status = Status::open}};
  const auto files = site_of(content);
  EXPECT_THAT(files.at("index.html"), Not(HasSubstr("since its last run")));
  EXPECT_THAT(files.at("feed.xml"), Not(HasSubstr("→ passed")));
}

TEST(Site, TellsWhatBecameOfEachAcceptance) {
  const auto terms = [](const std::string& experiment, const std::string& reason) {
    return ledger::Acceptance{experiment, "f", "ops", reason};
  };
  const auto decisions =
      decisions_of({{terms("a", "old"), "t"}, {terms("a", "new"), "t"}, {terms("b", "gone"), "t"}},
                   {terms("a", "new"), terms("c", "only in the file")});
  EXPECT_THAT(texts_of(decisions, [](const Decision& one) { return one.state({}); }),
              testing::ElementsAre("replaced", "in force", "withdrawn", "in force"));
}

TEST(Html, SaysBesideAPassWhereItRanAndWhatWasNotSeen) {
  auto pass = escalated();
  pass.findings = {{.id = "silent-lag", .severity = judge::Severity::warning}};
  pass.tasks.push_back({.group = judge::Group::aftermath, .trial = 99});
  const auto line = [&] {
    auto text = caveat_line(pass).text;
    EXPECT_EQ(caveat_line(brief_of(run_of({pass})).experiments[0]).text, text);
    return text;
  };
  EXPECT_THAT(line(), AllOf(HasSubstr("staging"), HasSubstr("1 warning: silent-lag"),
                            Not(HasSubstr("lasting")), Not(HasSubstr("treated"))));
  pass.stopped_by = "its time was up";
  pass.tasks.back() = {.not_understood = 1};
  EXPECT_THAT(line(), AllOf(HasSubstr("production, canaries only"), HasSubstr("lasting damage"),
                            HasSubstr("some treated tasks"), HasSubstr("what some calls meant")));
  pass.tasks.back().live = true;
  EXPECT_THAT(line(), HasSubstr("production, on live tasks"));
}

TEST(Html, GivesCommandsThatNameTheFileAndTheSeedThatCloses) {
  auto failed = retry_storm();
  failed.file = "-my plan.yaml";
  failed.seed = 7;
  EXPECT_EQ(commands_to_paste(failed).at(0),
            "squall run calendar-down -f './-my plan.yaml' --seed 7");
  failed.file = "squall.yaml";
  failed.held_open.emplace();
  EXPECT_EQ(commands_to_paste(failed).at(0), "squall run calendar-down");
  EXPECT_EQ(commands_to_paste(failed, 3).at(0), "squall run calendar-down --seed 3");
  for (const auto* name : {"--json=x", "a\\'; b", "a\nb"}) {
    failed.name = name;
    EXPECT_THAT(commands_to_paste(failed), testing::IsEmpty());
  }
}

TEST(Html, KeepsAModelsCallsApartAndGivesTheirDelay) {
  auto slow = escalated();
  auto& task = slow.tasks[1];
  const judge::Mark call{.until = 300ms,
                         .lane = "model",
                         .what = "POST /chat/completions",
                         .outcome = "200",
                         .faulted = true};
  task.marks = {call, call};
  task.marks[1].at = 301ms;
  task.marks[1].until = task.duration = 601ms;
  task.story = {call};
  task.story[0].count = 2;
  task.story[0].gap = 1ms;
  task.story[0].until = 601ms;
  const auto page = html(run_of({slow}));
  EXPECT_EQ(in_body(page, "count(//table[@class='story']//td[contains(., 'took 0.3 s')])"), "2");
  EXPECT_EQ(in_body(page, "count(//figure//line[@class='cut'])"), "1");
  EXPECT_THAT(page, HasSubstr(">2 × calls → 200, took 0.3 s each<"));
}

TEST(Exploration, ThePageSaysWhyABarLeavesAFrame) {
  EXPECT_THAT(in_body(html(explored()), "string(//*[@id='timeouts']//figcaption)"),
              HasSubstr("13 s past the task deadline of 20 s"));
}

TEST(Site, KeepsNamesApart) {
  EXPECT_EQ(slug("calendar-down"), "calendar-down");
  EXPECT_NE(slug("a/b"), slug("a_b"));
  EXPECT_NE(slug("a/b"), slug("a b"));
  EXPECT_NE(slug(std::string(300, 'a')), slug(std::string(301, 'a')));
}

TEST(ForeignText, CannotDriveATerminal) {
  const auto run = run_saying(hostile);
  auto text = terminal_summary(run, {.width = 40});
  for (const auto& experiment : run.experiments)
    text += terminal(experiment, {.width = 40}, {hostile, hostile});
  EXPECT_TRUE(is_plain_text(text));
  EXPECT_THAT(text, HasSubstr("\\x1b[2J"));
}

TEST(ForeignText, StaysTextInXmlAndHtml) {
  const auto run = run_saying(hostile);
  EXPECT_EQ(xpath(junit(run), "string(//property[@name='run']/@value)"), printable(hostile));
  EXPECT_EQ(in_body(html(run), "string(//h2)"), printable(hostile));

  SiteContent content{.runs = {run}};
  const auto& name = run.experiments[0].name;
  content.decisions = {
      {{name, hostile, hostile, hostile, {}, {{hostile, {}, {hostile}}}}, hostile}};
  content.standings = {{{.name = name,
                         .question = hostile,
                         .fingerprint = hostile,
                         .status = Status::accepted,
                         .since = hostile,
                         .last = ledger::Outcome{.run = hostile},
                         .acceptance = judge::Acceptance{hostile, hostile, hostile},
                         .notes = {hostile}}},
                       {hostile}};
  for (const auto& [path, text] : site_of(content)) {
    SCOPED_TRACE(path);
    EXPECT_TRUE(is_utf8(text));
    if (path.ends_with(".json")) continue;
    EXPECT_TRUE(is_plain_text(text));
    EXPECT_FALSE(contains(text, "<b id"));
    EXPECT_EQ((path.ends_with(".xml") ? xpath : in_body)(text, "count(//*[@id='x'])"), "0");
  }
}

TEST(ForeignText, StaysTextInAnExploration) {
  auto run = explored();
  auto& exploration = *run.exploration;
  exploration.stopped_by = run.experiments[1].definition = hostile;
  exploration.notes = {hostile};
  for (auto& row : exploration.grid) {
    row.call = row.under = hostile;
    for (auto& cell : row.cells) cell.note = hostile;
  }
  for (auto& call : exploration.timings.calls) call.dependency = call.call = hostile;
  EXPECT_TRUE(is_plain_text(terminal_summary(run, {.width = 40})));
  EXPECT_FALSE(contains(outside_code(markdown(run)), "<b"));
  EXPECT_TRUE(is_plain_text(html(run)));
  EXPECT_EQ(in_body(html(run), "count(//*[@id='x'])"), "0");
}

TEST(ForeignText, StaysTextInMarkdown) {
  const auto text = markdown(run_saying(hostile));
  EXPECT_TRUE(is_plain_text(text));
  EXPECT_THAT(text, HasSubstr("`@team`"));
  const auto live = outside_code(text);
  for (const char* part : {"<b", "&", "@", "#12", ".test", "*em", "_", "[", "\\", ":+1", "GH-1"})
    EXPECT_FALSE(contains(live, part)) << part;
  EXPECT_EQ(occurrences(text, "|"),
            occurrences(markdown(full_run()), "|") + occurrences(text, "|\\|") * 2);
}

TEST(ForeignText, AddsNoStructureWhateverItIs) {
  const std::vector<std::string> pieces{"`",  "``", " ", "\n", "\r", "<",    ">", "\"",
                                        "\\", "|",  "*", "@",  "a",  "\xff", "é"};
  const auto saying = [](const std::string& text) {
    auto run = run_of({failed_control()});
    auto& e = run.experiments[0];
    e.name = e.question = e.reason = e.advice = e.faults[0] = "x" + text;
    e.fingerprint.clear();  // or else some names would have commands, and others none
    return run;
  };
  const auto count = [](const std::string& text, char c) { return std::ranges::count(text, c); };
  const auto page = html(saying("")), comment = outside_code(markdown(saying("")));
  EXPECT_TRUE(rc::check([&] {
    const auto run =
        saying(join(*rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces)), ""));
    for (const char c : {'<', '>', '"'}) RC_ASSERT(count(html(run), c) == count(page, c));
    const auto live = outside_code(markdown(run));
    for (const char c : {'<', '*', '@', '|', '\\', '\n'})
      RC_ASSERT(count(live, c) == count(comment, c));
  }));
}

}  // namespace
}  // namespace squall::report
