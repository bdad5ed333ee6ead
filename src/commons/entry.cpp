#include "commons/entry.h"

#include <set>

#include "commons/json.h"
#include "ledger/detail.h"
#include "report/page/frame.h"
#include "report/site.h"

namespace squall::commons {

BOOST_DESCRIBE_STRUCT(Entry, (),
                      (number, kind, at, author, run, experiment, text, corrects, removals, key));
void fields(Entry& x, auto&& f) { f("public", x.is_public); }

namespace {

bj::object without_result(const Entry& entry) {
  auto object = json::write(entry).as_object();
  if (entry.acceptance) object["acceptance"] = json::parse(ledger::to_detail(*entry.acceptance));
  return object;
}

}  // namespace

bj::object entry_json(const Entry& entry) {
  auto object = without_result(entry);
  if (entry.result) object["result"] = json::parse(judge::to_json(*entry.result));
  return object;
}

Entry entry_from(const bj::value& value) {
  Entry entry;
  json::read(value, entry, "entry");
  if (const auto* acceptance = value.as_object().if_contains("acceptance"))
    entry.acceptance = ledger::acceptance_from_detail(bj::serialize(*acceptance));
  if (const auto* result = value.as_object().if_contains("result"))
    entry.result = judge::result_from_json(bj::serialize(*result));
  using Kind = Entry::Kind;
  if (entry.result.has_value() != (entry.kind == Kind::run) ||
      entry.acceptance.has_value() != (entry.kind == Kind::acceptance) ||
      entry.corrects.has_value() != (entry.kind == Kind::correction) ||
      entry.is_public.has_value() != (entry.kind == Kind::visibility) ||
      (entry.acceptance && entry.acceptance->accepts.empty()))
    throw UsageError("an entry lacks a member that its kind requires, or has one of another kind");
  return entry;
}

bj::object public_json(const Entry& entry) {
  auto object = without_result(entry);
  // The key is a digest of the original wording, so it could confirm a guess at removed text.
  object.erase("key");
  return object;
}

bj::array public_json(const std::vector<Entry>& entries) {
  bj::array items;
  for (const auto& entry : entries) items.push_back(public_json(entry));
  return items;
}

ledger::Acceptance attributed(const Entry& entry) {
  auto acceptance = *entry.acceptance;
  if (acceptance.by == entry.author.name)
    acceptance.by = describe(entry.author);
  else
    acceptance.by += ", according to " + describe(entry.author);
  return acceptance;
}

Entry brief_of(const Entry& entry) {
  auto brief = entry;
  if (entry.result) brief.result = report::brief_of(*entry.result);
  return brief;
}

std::vector<std::string> topics_of(const Entry& entry) {
  using report::slug;
  std::set<std::string> topics;
  if (entry.result) {
    topics = {topic::runs, topic::run(slug(entry.run))};
    for (const auto& experiment : entry.result->experiments)
      topics.insert(topic::runs_of(slug(experiment.name)));
  } else if (entry.acceptance) {
    topics = {topic::acceptances_of(slug(entry.experiment)), topic::acceptance(slug(entry.key))};
  } else {
    if (!entry.run.empty()) topics.insert(topic::on_run(slug(entry.run)));
    if (!entry.experiment.empty()) topics.insert(topic::on_experiment(slug(entry.experiment)));
    if (topics.empty()) topics.insert(topic::project);
    if (entry.corrects) topics.insert(topic::on_entry(*entry.corrects));
  }
  return {topics.begin(), topics.end()};
}

}  // namespace squall::commons
