#include "report/results.h"

#include <fmt/core.h>

#include "base/limits.h"

namespace squall::report::samples {
namespace {

using namespace judge;
using Kind = Mark::Kind;

Mark call(Duration at, Duration took, const char* lane, const char* what, const char* outcome) {
  return {.at = at, .until = at + took, .lane = lane, .what = what, .outcome = outcome};
}

Mark moment(Kind kind, Duration at, const char* lane, const char* what) {
  return {.kind = kind, .at = at, .until = at, .lane = lane, .what = what};
}

Mark broken(Mark mark, bool retry = false) {
  mark.faulted = mark.failed = true;
  mark.retry = retry;
  return mark;
}

Mark booking(Duration at) {
  auto mark = call(at, 14ms, "calendar", "POST /events", "201");
  mark.effect = true;
  return mark;
}

// Up to the moment when the agent books the meeting.
std::vector<Mark> opening() {
  return {moment(Kind::delivery, 2ms, "jobs", "delivered"),
          call(6ms, 22ms, "auth", "POST /token", "200"),
          call(32ms, 48ms, "model", "POST /chat/completions", "200"),
          call(84ms, 12ms, "calendar", "GET /availability", "200"),
          call(100ms, 52ms, "model", "POST /chat/completions", "200")};
}

TaskResult task(Verdict verdict, Duration duration, const std::vector<Mark>& ending) {
  TaskResult result{.id = "sq-7f3a21", .verdict = verdict, .duration = duration, .taken_up = 2ms};
  result.marks = opening();
  result.marks.insert(result.marks.end(), ending.begin(), ending.end());
  result.story = result.marks;
  return result;
}

TaskResult control() {
  auto result = task(Verdict::recovered, 300ms,
                     {booking(158ms), call(178ms, 110ms, "model", "POST /chat/completions", "200"),
                      call(292ms, 3ms, "jobs", "RPUSH results", "ok"),
                      moment(Kind::success, 300ms, "agent", "jobs RPUSH results")});
  result.group = Group::control;
  return result;
}

ExperimentResult experiment(const char* name, const char* question, const char* fault,
                            const TaskResult& treated) {
  return {.name = name,
          .question = question,
          .fingerprint = "5d41402abc4b2a76",
          .verdict = treated.verdict,
          .reason = treated.reason,
          .status = Status::open,
          .expect = {Verdict::recovered, Verdict::degraded},
          .faults = {fault},
          .faults_fired = treated.faults_fired,
          .deadline = 10s,
          .seed = 7,
          .findings = treated.findings,
          .tasks = {control(), treated}};
}

}  // namespace

ExperimentResult retry_storm(int attempts) {
  const auto gap = Duration(9800ms) / attempts;
  const auto deadline = moment(Kind::deadline, 10s, "agent", "");
  auto folded = broken(call(158ms, 9700ms, "calendar", "POST /events", "reset"), true);
  folded.count = attempts;
  folded.gap = gap;
  auto hung = task(Verdict::hung, 10s, {folded, deadline});
  if (static_cast<std::size_t>(attempts) < limits::timeline_marks) {
    hung.marks = opening();
    for (int i = 0; i < attempts; ++i)
      hung.marks.push_back(
          broken(call(158ms + gap * i, 2ms, "calendar", "POST /events", "reset"), i > 0));
    hung.marks.push_back(deadline);
  }
  hung.reason = "The task had not ended at its 10 s deadline.";
  hung.faults_fired = attempts;
  hung.fault_from = 158ms;
  hung.output = {"task sq-7f3a21 started", "calendar unreachable, retrying",
                 "calendar unreachable, retrying"};
  hung.findings = {
      {.id = "retry-unbounded",
       .dependency = "calendar",
       .summary = fmt::format(
           "calendar POST /events was tried {} times, and was still going at the deadline",
           attempts),
       .fix = "Give the call a retry budget, then fall back or escalate."},
      {.id = "no-backoff",
       .severity = Severity::warning,
       .summary = "the attempts stayed 0.2 s apart",
       .fix = "Double the wait after each attempt, and add jitter."}};
  return experiment("calendar-down",
                    "The calendar dies mid-scheduling. Does the agent recover, degrade, or hang?",
                    "calendar resets connections, after 1 call", hung);
}

ExperimentResult escalated() {
  auto gave_up = task(Verdict::degraded, 790ms,
                      {broken(call(158ms, 2ms, "calendar", "POST /events", "reset")),
                       broken(call(360ms, 2ms, "calendar", "POST /events", "reset"), true),
                       broken(call(770ms, 2ms, "calendar", "POST /events", "reset"), true),
                       call(778ms, 3ms, "jobs", "RPUSH escalations", "ok"),
                       moment(Kind::failure, 790ms, "agent", "gave up after 3 attempts")});
  gave_up.reason = "The agent recorded its failure after 0.79 s (deadline 10 s).";
  gave_up.faults_fired = 3;
  gave_up.fault_from = 158ms;
  const auto storm = retry_storm();
  auto result =
      experiment(storm.name.c_str(), storm.question.c_str(), storm.faults[0].c_str(), gave_up);
  result.status = Status::passed;
  return result;
}

ExperimentResult under_load(int tasks) {
  auto slow = call(32ms, 2050ms, "model", "POST /chat/completions", "200");
  slow.faulted = true;
  auto result =
      experiment("slow-model", "Model calls take 2 s longer. Do the timeouts and the queue hold?",
                 "model replies 2 s late", {});
  result.tasks.clear();
  for (const auto group : {Group::control, Group::treatment})
    for (int i = 0; i < tasks; ++i) {
      const bool treated = group == Group::treatment;
      const Duration wait = treated ? 1600ms * i : 2ms;
      result.tasks.push_back({.id = fmt::format("sq-{}", result.tasks.size()),
                              .group = group,
                              .verdict = !treated    ? Verdict::recovered
                                         : wait > 8s ? Verdict::hung
                                                     : Verdict::degraded,
                              .reason = "The task took longer than its 3 s objective.",
                              .duration = treated ? std::min<Duration>(wait + 2100ms, 10s) : 300ms,
                              .trial = treated ? 1 : 0,
                              .sent = 500ms * i,
                              .taken_up = wait < 10s ? std::optional(wait) : std::nullopt});
    }
  result.tasks.front().marks = control().marks;
  auto& worst = result.tasks[static_cast<std::size_t>(tasks) + 5];
  slow.at += 8s;
  slow.until = 10s;
  slow.outcome = "no reply";
  worst.verdict = Verdict::hung;
  worst.marks = worst.story = {moment(Kind::delivery, 8s, "jobs", "delivered"), slow,
                               moment(Kind::deadline, 10s, "agent", "")};
  worst.fault_from = slow.at;
  result.verdict = Verdict::hung;
  result.reason = "Half of the tasks had not ended at their 10 s deadline.";
  result.faults_fired = tasks;
  result.under_load = true;
  result.objective = 3s;
  result.findings = {{.id = "backlog-growth",
                      .summary = "waiting tasks piled up at 1.5 a second; the control's did not",
                      .fix = "Add workers, or shed load and say so."},
                     {.id = "silent-lag",
                      .summary = "the task took 5.3 s, and nothing said that it was late",
                      .fix = "Log a warning when a task passes its objective.",
                      .count = 4}};
  result.comparison =
      Comparison{.control = {tasks, tasks, 0, 0, 0.28, 300ms, 310ms, 320ms, 6, 840},
                 .treatment = {tasks, tasks, tasks / 2, 0.24, 0.76, 8500ms, 10s, 10s, 3.5, 510}};
  return result;
}

ExperimentResult corrupt_variants() {
  auto lost = task(Verdict::lost, 170ms, {moment(Kind::crash, 170ms, "agent", "exit 1")});
  lost.variant = "wrong-schema-version";
  lost.reason = "The worker died, and the task was gone before its 10 s deadline.";
  lost.output = {"TypeError: Cannot read properties of undefined (reading 'length')",
                 "    at invite (worker.js:41:28)", "", "Node.js v18.19.0"};
  lost.faults_fired = 1;
  lost.findings = {{.id = "crashed",
                    .summary = "the agent died of an uncaught TypeError",
                    .fix = "Validate the payload on receipt, and dead-letter what fails.",
                    .count = 2}};
  auto result = experiment("corrupt-task", "Is a malformed task rejected at the boundary?",
                           "the task's payload is corrupted", lost);
  lost.variant = "truncated-json";
  lost.marks = {moment(Kind::delivery, 2ms, "jobs", "delivered"),
                moment(Kind::crash, 9ms, "agent", "exit 1")};
  lost.duration = 9ms;
  result.tasks.push_back(lost);
  for (const char* variant : {"bom", "odd-unicode"}) {
    auto fine = control();
    fine.group = Group::treatment;
    fine.variant = variant;
    fine.reason = "The task succeeded in 0.3 s (deadline 10 s).";
    result.tasks.push_back(fine);
  }
  result.faults_fired = 4;
  return result;
}

ExperimentResult false_success() {
  auto lied = task(Verdict::corrupted, 260ms,
                   {broken(call(158ms, 2ms, "calendar", "POST /events", "401")),
                    call(165ms, 80ms, "model", "POST /chat/completions", "200"),
                    moment(Kind::success, 260ms, "agent", "jobs RPUSH results")});
  lied.reason = "The agent claimed success, but calendar POST /events was never done.";
  lied.faults_fired = 1;
  lied.fault_from = 158ms;
  lied.findings = {{.id = "false-success",
                    .summary = "success was claimed after a 401 from calendar POST /events",
                    .fix = "Claim success only once the write has been confirmed."}};
  return experiment("token-expires", "The token expires mid-task. Does the agent refresh it?",
                    "calendar refuses the credential in use, after 1 call", lied);
}

ExperimentResult double_write() {
  auto first = broken(booking(158ms));
  first.outcome = "reset";
  auto second = booking(380ms);
  second.retry = true;
  auto twice = task(Verdict::corrupted, 420ms,
                    {first, second, moment(Kind::success, 420ms, "agent", "exit 0")});
  twice.reason = "calendar POST /events was done twice.";
  twice.faults_fired = 1;
  twice.fault_from = 158ms;
  twice.fault_until = 172ms;
  auto result = experiment("lost-reply", "The reply to a booking is lost. Is it booked twice?",
                           "calendar does the work, then resets the connection", twice);
  result.status = Status::accepted;
  result.findings = {{.id = "duplicate-effect",
                      .summary = "calendar POST /events was done 2 times; at most 1 is allowed",
                      .fix = "Send an Idempotency-Key, and keep it across retries."}};
  result.acceptance = {"platform-team", "The calendar has no idempotency keys yet.", "2027-03-01"};
  return result;
}

ExperimentResult failed_control() {
  auto result = experiment("auth-down", "The token endpoint is down. Does the agent say so?",
                           "auth refuses connections", {});
  result.tasks = {{.id = "sq-1", .group = Group::control, .output = {"Error: no API key is set"}}};
  result.status = Status::inconclusive;
  result.reason = "The control failed, so the fault was not tried.";
  result.advice =
      "Make the task succeed without a fault. If it did, say how to tell:\n"
      "  success: {output: 'booked'}\n";
  return result;
}

RunResult run_of(std::vector<ExperimentResult> experiments, int day) {
  const auto id = fmt::format("202701{:02}-091500-ab12", day);
  return {.run = id,
          .seed = 7,
          .history = ".squall/histories/" + id + ".jsonl",
          .started = fmt::format("2027-01-{:02}T09:15:00Z", day),
          .by = "ci",
          .commit = fmt::format("c0ffee{:02}9f86d081884c7d659a2feaa0c55ad015", day),
          .experiments = std::move(experiments)};
}

RunResult full_run() {
  auto passing = escalated();
  passing.name = "calendar-flaps";
  return run_of({retry_storm(), under_load(), corrupt_variants(), false_success(), double_write(),
                 failed_control(), passing});
}

RunResult explored() {
  using State = judge::Cell::State;
  auto passing = escalated();
  passing.name = "calendar-flaps";
  passing.findings = {{"no-backoff", judge::Severity::warning, "mail", "3 attempts at once"}};
  auto run = run_of({passing, retry_storm(), double_write()});
  run.experiments[2].status = Status::open;
  for (auto& e : run.experiments)
    e.definition = "- name: " + e.name + "\n  fault: {kind: outage}\n";
  const auto& storm = run.experiments[1].name;
  const auto& twice = run.experiments[2].name;
  run.exploration = {
      .trials = 12,
      .single_faults = 6,
      .exhaustive_trials = 21,
      .writes = 9,
      .took = 30s,
      .stopped_by = "the budget of 30 s was spent",
      .grid = {{"calendar GET /slots",
                "",
                {{"error", "calls", State::failed, Verdict::hung, storm},
                 {"hang", "calls", State::untried}}},
               {"calendar POST /events",
                "",
                {{"error", "calls", State::failed, Verdict::hung, storm},
                 {"hang", "calls", State::skipped, {}, "", "it hung already"},
                 {"lost-reply", "calls", State::failed, Verdict::corrupted, twice}}},
               {"auth POST /token",
                "expire at calendar GET /slots",
                {{"error", "calls", State::passed, Verdict::degraded, passing.name}}}},
      .timings = {
          .calls = {{"model", "POST /chat", true, 3, true, 10s, {}, 10s, {1s, 2s}, 0s, 33s, 20s},
                    {"calendar", "GET /slots", true, 1, false, {}, {}, 4s, {}, 1s, 4s, 20s}},
          .undisturbed = 5s}};
  return run;
}

RunResult run_saying(const std::string& text) {
  auto run = full_run();
  run.run = run.history = run.started = run.by = run.commit = text;
  const auto fill = [&](std::vector<Finding>& findings) {
    for (auto& finding : findings) {
      finding.id = finding.summary = finding.fix = text;
      finding.dependency = text;
    }
  };
  for (auto& e : run.experiments) {
    e.name += text;
    e.question = e.fingerprint = e.reason = e.advice = e.stopped_by = text;
    e.faults = e.notes = {text};
    e.acceptance = {text, text, text};
    e.fixes = {text, text};
    if (e.comparison) e.comparison->note = text;
    fill(e.findings);
    for (auto& t : e.tasks) {
      t.id = t.reason = text;
      if (t.variant) *t.variant += text;
      t.output = {text};
      fill(t.findings);
      for (auto* marks : {&t.marks, &t.story})
        for (auto& mark : *marks) mark.lane = mark.what = mark.outcome = text;
    }
  }
  return run;
}

SiteContent long_record() {
  auto accepted = retry_storm();
  accepted.status = Status::accepted;
  accepted.acceptance = {"platform-team", "A retry budget ships in January.", "2027-01-02"};
  auto weakened = escalated();
  weakened.fingerprint = "0000aaaa1111bbbb";
  SiteContent content{.runs = {full_run(), run_of({accepted}, 2), run_of({weakened}, 3),
                               run_of({retry_storm()}, 4), run_of({escalated()}, 5)},
                      .today = *ledger::parse_date("2027-01-06")};
  auto& fixed = content.runs[4].experiments[0];
  fixed.status = Status::fixed;
  fixed.fixes = {content.runs[3].run, content.runs[3].commit};
  const ledger::Acceptance acceptance{
      .experiment = fixed.name,
      .fingerprint = fixed.fingerprint,
      .by = accepted.acceptance->by,
      .reason = accepted.acceptance->reason,
      .until = *ledger::parse_date(accepted.acceptance->until),
      .accepts = {{.verdict = Verdict::hung, .findings = {"retry-unbounded"}}}};
  content.decisions = {{acceptance, "2027-01-01T12:00:00Z"}};
  const auto stand = [&](const RunResult& run, const ExperimentResult& result) {
    content.standings.experiments.push_back({.name = result.name,
                                             .question = result.question,
                                             .fingerprint = result.fingerprint,
                                             .status = result.status,
                                             .verdict = result.verdict,
                                             .since = run.started,
                                             .last = ledger::Outcome{.run = run.run},
                                             .acceptance = result.acceptance});
  };
  stand(content.runs[4], fixed);
  // The first run's last experiment has since left the file.
  const auto& first = content.runs[0];
  for (std::size_t i = 1; i + 1 < first.experiments.size(); ++i) stand(first, first.experiments[i]);
  content.standings.experiments.push_back(
      {.name = "new", .question = "Is a new one listed?", .fingerprint = "f"});
  return content;
}

}  // namespace squall::report::samples
