#include <boost/json/serialize.hpp>

#include "base/json_fields.h"
#include "report/page/frame.h"
#include "report/phrases.h"
#include "report/site/files.h"

namespace squall::report {
namespace {

using json::write;
namespace bj = json::bj;

bj::value run_link(const judge::RunLink& link) {
  return bj::object{{"run", write(link.run)}, {"commit", write(link.commit)}};
}

bj::object about(const judge::RunResult& run) {
  return {{"run", write(run.run)},
          {"started", write(run.started)},
          {"by", write(run.by)},
          {"commit", write(run.commit)}};
}

bj::object about(const Subject& subject) {
  const ledger::ExperimentStatus removed;
  const auto& standing = subject.standing ? *subject.standing : removed;
  return {{"name", write(subject.name)},
          {"question", write(subject.question)},
          {"removed", subject.standing == nullptr || standing.removed},
          {"fingerprint", write(standing.fingerprint)},
          {"status", write(standing.status)},
          {"verdict", write(standing.verdict)},
          {"since", write(standing.since)},
          {"notes", write(standing.notes)}};
}

bj::object about(const Entry& entry) {
  const auto& result = *entry.result;
  auto object = about(*entry.run);
  object["fingerprint"] = write(result.fingerprint);
  object["status"] = write(result.status);
  object["verdict"] = write(result.verdict);
  object["findings"] = write(texts_of(result.findings, &judge::Finding::id));
  object["fixes"] = result.fixes ? run_link(*result.fixes) : nullptr;
  object["fixed_by"] =
      entry.fixed_by ? run_link({entry.fixed_by->run, entry.fixed_by->commit}) : nullptr;
  return object;
}

bj::array about(const Changes& changes) {
  bj::array items;
  for (const auto& change : changes)
    items.push_back(bj::object{{"experiment", write(change.experiment)},
                               {"from", write(change.from)},
                               {"to", write(change.to)},
                               {"at", change.at.empty() ? bj::value() : write(change.at)},
                               {"run", change.run.empty() ? bj::value() : write(change.run)}});
  return items;
}

bj::object about(const Decision& decision, ledger::Date today) {
  const auto& acceptance = decision.terms;
  return {{"fingerprint", write(acceptance.fingerprint)},
          {"state", write(std::string(decision.state(today)))},
          {"by", write(acceptance.by)},
          {"reason", write(acceptance.reason)},
          {"until", write(ledger::date_text(acceptance.until))},
          {"retired", acceptance.retired ? write(acceptance.retired->at) : nullptr}};
}

}  // namespace

std::string index_json(const SiteContent& content, const std::vector<Subject>& subjects) {
  bj::array experiments, runs;
  for (const auto& subject : subjects) {
    auto object = about(subject);
    object["json"] = "experiments/" + slug(subject.name) + ".json";
    experiments.push_back(std::move(object));
  }
  for (const auto& run : content.runs) {
    auto object = about(run);
    object["json"] = "runs/" + slug(run.run) + ".json";
    runs.push_back(std::move(object));
  }
  return bj::serialize(bj::object{{"version", 1},
                                  {"date", write(ledger::date_text(content.today))},
                                  {"experiments", experiments},
                                  {"changes", about(content.latest_changes())},
                                  {"runs", runs}}) +
         '\n';
}

std::string experiment_json(const Subject& subject, ledger::Date today) {
  bj::array history, acceptances;
  for (const auto& entry : subject.entries) history.push_back(about(entry));
  for (const auto* decision : subject.decisions) acceptances.push_back(about(*decision, today));
  auto object = about(subject);
  object["version"] = 1;
  object["history"] = history;
  object["changes"] = about(subject.changes);
  object["acceptances"] = acceptances;
  return bj::serialize(object) + '\n';
}

}  // namespace squall::report
