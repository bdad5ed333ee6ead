#include <boost/json/serialize.hpp>

#include "base/json_fields.h"
#include "report/status.h"

namespace squall::report {
namespace {

namespace bj = boost::json;
using json::write;

bj::value run_json(const std::optional<ledger::Outcome>& outcome) {
  if (!outcome) return nullptr;
  return bj::object{{"run", write(outcome->run)},
                    {"started", write(outcome->started)},
                    {"by", write(outcome->by)},
                    {"commit", write(outcome->commit)},
                    {"fingerprint", write(outcome->fingerprint)},
                    {"seed", outcome->seed},
                    {"trials", outcome->trials},
                    {"verdict", write(outcome->verdict)},
                    {"status", write(outcome->status)}};
}

bj::value acceptance_json(const ledger::ExperimentStatus& standing) {
  if (!standing.acceptance) return nullptr;
  return bj::object{{"by", write(standing.acceptance->by)},
                    {"reason", write(standing.acceptance->reason)},
                    {"until", write(standing.acceptance->until)},
                    {"lapsed", standing.lapsed}};
}

bj::value retirement_json(const ledger::ExperimentStatus& standing) {
  if (!standing.retirement) return nullptr;
  return bj::object{{"by", write(standing.retirement->by)},
                    {"reason", write(standing.retirement->reason)},
                    {"at", write(standing.retirement->retired->at)}};
}

bj::value fixes_json(const ledger::ExperimentStatus& standing) {
  if (standing.status != judge::Status::fixed || !standing.last->fixes) return nullptr;
  return bj::object{{"run", write(standing.last->fixes->run)},
                    {"commit", write(standing.last->fixes->commit)}};
}

bj::object standing_json(const ledger::ExperimentStatus& standing) {
  bj::array failures;
  for (const auto& failure : standing.failures)
    failures.push_back(bj::object{{"variant", write(failure.variant)},
                                  {"verdict", write(failure.verdict)},
                                  {"findings", write(failure.findings)}});
  return {{"name", write(standing.name)},
          {"question", write(standing.question)},
          {"fingerprint", write(standing.fingerprint)},
          {"verdict", write(standing.verdict)},
          {"status", write(standing.status)},
          {"since", standing.since.empty() ? bj::value() : write(standing.since)},
          {"failures", std::move(failures)},
          {"acceptance", acceptance_json(standing)},
          {"last_run", run_json(standing.last)},
          {"failing_run", run_json(standing.failing)},
          {"fixes", fixes_json(standing)},
          {"changed_while_open", run_json(standing.changed_while_open)},
          {"removed", standing.removed},
          {"retirement", retirement_json(standing)},
          {"notes", write(standing.notes)}};
}

}  // namespace

std::string status_json(const ledger::ExperimentStatuses& standings, ledger::Date today) {
  bj::array experiments;
  for (const auto& standing : standings.experiments) experiments.push_back(standing_json(standing));
  const bj::object all{{"version", 1},
                       {"today", ledger::date_text(today)},
                       {"experiments", std::move(experiments)},
                       {"notes", write(standings.notes)}};
  return bj::serialize(all) + '\n';
}

}  // namespace squall::report
