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

BOOST_DESCRIBE_STRUCT(Failure, (), (variant, verdict, findings));
BOOST_DESCRIBE_STRUCT(Rerun, (), (seed, trials));
BOOST_DESCRIBE_STRUCT(Retirement, (), (at, runs));

BOOST_DESCRIBE_STRUCT(Outcome, (),
                      (run, started, by, commit, experiment, question, fingerprint, verdict, status,
                       seed, trials, failures, unjudged, failed_trials, judged_trials, file,
                       other_files, committed, variables, settled_us, unfinished));

void fields(StoredOutcome& stored, auto&& f) {
  json::each_member(stored.outcome, f);
  f("fixes_run", stored.fixes_run);
  f("fixes_commit", stored.fixes_commit);
}

// The order of the keys must not change, as a digest of the text is the acceptance's id.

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
  return json::to_text(stored);
}

std::string to_detail(const Acceptance& acceptance) {
  auto value = json::write(StoredAcceptance{acceptance, date_text(acceptance.until)});
  // Left out when unset, so that the digests of acceptances from older releases stay the same.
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
