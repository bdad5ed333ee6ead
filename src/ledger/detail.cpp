#include "ledger/detail.h"

#include <boost/json/serialize.hpp>

#include "base/json_fields.h"

namespace squall::ledger {

// The `detail` columns are flat, so that their format depends on nothing outside this file.
struct StoredOutcome {
  Outcome outcome;
  std::optional<std::string> fixes_run;
  std::string fixes_commit;
};

struct StoredAcceptance {
  Acceptance entry;
  std::string until;
};

void fields(Failure& x, auto&& f) {
  f("variant", x.variant);
  f("verdict", x.verdict);
  f("findings", x.findings);
}

void fields(Rerun& x, auto&& f) {
  f("seed", x.seed);
  f("trials", x.trials);
}

void fields(Retirement& x, auto&& f) {
  f("at", x.at);
  f("runs", x.runs);
}

void fields(StoredOutcome& stored, auto&& f) {
  auto& x = stored.outcome;
  f("run", x.run);
  f("started", x.started);
  f("by", x.by);
  f("commit", x.commit);
  f("experiment", x.experiment);
  f("question", x.question);
  f("fingerprint", x.fingerprint);
  f("verdict", x.verdict);
  f("status", x.status);
  f("seed", x.seed);
  f("trials", x.trials);
  f("failures", x.failures);
  f("unjudged", x.unjudged);
  f("failed_trials", x.failed_trials);
  f("judged_trials", x.judged_trials);
  f("fixes_run", stored.fixes_run);
  f("fixes_commit", stored.fixes_commit);
  f("file", x.file);
  f("committed", x.committed);
  f("variables", x.variables);
  f("settled_us", x.settled_us);
  f("unfinished", x.unfinished);
}

void fields(StoredAcceptance& stored, auto&& f) {
  auto& x = stored.entry;
  f("experiment", x.experiment);
  f("fingerprint", x.fingerprint);
  f("by", x.by);
  f("reason", x.reason);
  f("until", stored.until);
  f("accepts", x.accepts);
  f("rerun", x.rerun);
  f("retired", x.retired);
}

std::string to_detail(const Outcome& outcome) {
  StoredOutcome stored{.outcome = outcome};
  if (outcome.fixes) {
    stored.fixes_run = outcome.fixes->run;
    stored.fixes_commit = outcome.fixes->commit;
  }
  return boost::json::serialize(json::write(stored));
}

std::string to_detail(const Acceptance& acceptance) {
  auto value = json::write(StoredAcceptance{acceptance, date_text(acceptance.until)});
  // A digest of this text names the entry, so a member that is unset must not show in it.
  if (!acceptance.retired) value.as_object().erase("retired");
  return boost::json::serialize(value);
}

Outcome outcome_from_detail(std::string_view text) {
  auto stored = json::from_text<StoredOutcome>(text, "a row");
  if (stored.fixes_run) stored.outcome.fixes = {*stored.fixes_run, stored.fixes_commit};
  return std::move(stored.outcome);
}

Acceptance acceptance_from_detail(std::string_view text) {
  auto stored = json::from_text<StoredAcceptance>(text, "a row");
  stored.entry.until = parse_date(stored.until).value_or(Date{});
  return std::move(stored.entry);
}

}  // namespace squall::ledger
