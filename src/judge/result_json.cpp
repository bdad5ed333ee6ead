#include <boost/json/serialize.hpp>

#include "base/json_fields.h"
#include "judge/result.h"

namespace squall::judge {

void fields(Finding& x, auto&& f) {
  f("id", x.id);
  f("severity", x.severity);
  f("dependency", x.dependency);
  f("summary", x.summary);
  f("fix", x.fix);
  f("evidence", x.evidence);
  f("count", x.count);
}

void fields(Mark& x, auto&& f) {
  f("kind", x.kind);
  f("at_us", x.at);
  f("until_us", x.until);
  f("lane", x.lane);
  f("what", x.what);
  f("outcome", x.outcome);
  f("count", x.count);
  f("gap_us", x.gap);
  f("first_gap_us", x.first_gap);
  f("last_gap_us", x.last_gap);
  f("faulted", x.faulted);
  f("failed", x.failed);
  f("retry", x.retry);
  f("effect", x.effect);
}

void fields(TaskResult& x, auto&& f) {
  f("id", x.id);
  f("group", x.group);
  f("variant", x.variant);
  f("verdict", x.verdict);
  f("reason", x.reason);
  f("duration_ms", x.duration);
  f("faults_fired", x.faults_fired);
  f("trial", x.trial);
  f("sent_ms", x.sent);
  f("taken_up_ms", x.taken_up);
  f("skipped_ms", x.skipped);
  f("calls", x.calls);
  f("tokens", x.tokens);
  f("uncounted", x.uncounted);
  f("not_understood", x.not_understood);
  f("live", x.live);
  f("findings", x.findings);
  f("marks", x.marks);
  f("story", x.story);
  f("fault_from_us", x.fault_from);
  f("fault_until_us", x.fault_until);
  f("output", x.output);
}

void fields(GroupSummary& x, auto&& f) {
  f("tasks", x.tasks);
  f("judged", x.judged);
  f("bad", x.bad);
  f("bad_low", x.bad_low);
  f("bad_high", x.bad_high);
  f("p50_ms", x.p50);
  f("p95_ms", x.p95);
  f("p99_ms", x.p99);
  f("calls_per_task", x.calls_per_task);
  f("tokens_per_task", x.tokens_per_task);
}

void fields(Comparison& x, auto&& f) {
  f("control", x.control);
  f("treatment", x.treatment);
  f("note", x.note);
}

void fields(Acceptance& x, auto&& f) {
  f("by", x.by);
  f("reason", x.reason);
  f("until", x.until);
}

void fields(RunLink& x, auto&& f) {
  f("run", x.run);
  f("commit", x.commit);
}

void fields(HeldOpen& x, auto&& f) {
  f("run", x.by.run);
  f("commit", x.by.commit);
  f("status", x.status);
}

void fields(RemovedFailure& x, auto&& f) {
  f("name", x.name);
  f("question", x.question);
  f("verdict", x.verdict);
  f("run", x.failed.run);
  f("commit", x.failed.commit);
  f("note", x.note);
}

void fields(ObservedTimeout& x, auto&& f) {
  f("dependency", x.dependency);
  f("call", x.call);
  f("held", x.held);
  f("attempts", x.attempts);
  f("gave_up", x.gave_up);
  f("timeout_ms", x.timeout);
  f("declared_ms", x.declared);
  f("longest_ms", x.longest);
  f("waits_ms", x.waits);
  f("began_ms", x.began);
  f("total_ms", x.total);
  f("deadline_ms", x.deadline);
}

void fields(Timings& x, auto&& f) {
  f("calls", x.calls);
  f("own_limit_ms", x.own_limit);
  f("visibility_ms", x.visibility);
  f("undisturbed_ms", x.undisturbed);
}

void fields(TimeoutRow& x, auto&& f) {
  f("dependency", x.dependency);
  f("call", x.call);
  f("timeout_ms", x.timeout);
  f("timeout_at_least", x.timeout_at_least);
  f("timeout_declared", x.timeout_declared);
  f("attempts", x.attempts);
  f("attempts_at_least", x.attempts_at_least);
  f("backoff_ms", x.backoff);
  f("began_ms", x.began);
  f("worst_case_ms", x.worst_case);
  f("worst_case_at_least", x.worst_case_at_least);
  f("deadline_ms", x.deadline);
}

void fields(TimeoutMap& x, auto&& f) {
  f("deadline_ms", x.deadline);
  f("own_limit_ms", x.own_limit);
  f("visibility_ms", x.visibility);
  f("visibility_at_least", x.visibility_at_least);
  f("dependencies", x.dependencies);
  f("contradictions", x.contradictions);
}

void fields(Cell& x, auto&& f) {
  f("fault", x.fault);
  f("group", x.group);
  f("state", x.state);
  f("verdict", x.verdict);
  f("experiment", x.experiment);
  f("note", x.note);
}

void fields(GridRow& x, auto&& f) {
  f("call", x.call);
  f("under", x.under);
  f("cells", x.cells);
}

void fields(Exploration& x, auto&& f) {
  f("trials", x.trials);
  f("single_faults", x.single_faults);
  f("exhaustive_trials", x.exhaustive_trials);
  f("writes", x.writes);
  f("most_writes", x.most_writes);
  f("jobs", x.jobs);
  f("took_ms", x.took);
  f("budget_ms", x.budget);
  f("stopped_by", x.stopped_by);
  f("notes", x.notes);
  f("grid", x.grid);
  f("timings", x.timings);
}

void fields(ExperimentResult& x, auto&& f) {
  f("name", x.name);
  f("question", x.question);
  f("fingerprint", x.fingerprint);
  f("verdict", x.verdict);
  f("reason", x.reason);
  f("advice", x.advice);
  f("status", x.status);
  f("expect", x.expect);
  f("faults", x.faults);
  f("faults_fired", x.faults_fired);
  f("deadline_ms", x.deadline);
  f("objective_ms", x.objective);
  f("under_load", x.under_load);
  f("incomplete", x.incomplete);
  f("seed", x.seed);
  f("trials", x.trials);
  f("findings", x.findings);
  f("tasks", x.tasks);
  f("comparison", x.comparison);
  f("stopped_by", x.stopped_by);
  f("timings", x.timings);
  f("definition", x.definition);
  f("acceptance", x.acceptance);
  f("fixes", x.fixes);
  f("held_open", x.held_open);
  f("notes", x.notes);
  f("file", x.file);
  f("other_files", x.other_files);
  f("committed", x.committed);
  f("variables", x.variables);
  f("settled_us", x.settled_us);
}

void fields(RunResult& x, auto&& f) {
  f("version", x.version);
  f("run", x.run);
  f("seed", x.seed);
  f("history", x.history);
  f("started", x.started);
  f("by", x.by);
  f("commit", x.commit);
  f("experiments", x.experiments);
  f("exploration", x.exploration);
  f("removed", x.removed);
  f("unfinished", x.unfinished);
}

std::string to_json(const RunResult& result) {
  auto value = json::write(result);
  // It follows from the timings, so it is never read back.
  value.get_object()["timeout_map"] = json::write(timeout_map(result));
  return boost::json::serialize(value) + "\n";
}

RunResult result_from_json(std::string_view text) {
  return json::from_text<RunResult>(text, "a stored result");
}

}  // namespace squall::judge
