#include "report/site/subject.h"

#include <algorithm>
#include <map>

#include "report/rank.h"

namespace squall::report {
namespace {

void link_fixes(std::vector<Entry>& entries) {
  std::map<std::string_view, const judge::RunResult*> fixed_by;
  for (const auto& entry : entries)
    if (entry.result->fixes) fixed_by.emplace(entry.result->fixes->run, entry.run);
  for (auto& entry : entries)
    if (const auto fix = fixed_by.find(entry.run->run); fix != fixed_by.end())
      entry.fixed_by = fix->second;
}

}  // namespace

std::optional<judge::Status> Subject::status() const {
  return standing ? standing->status : std::nullopt;
}

const Entry* Subject::deciding() const {
  if (!standing) return entries.empty() ? nullptr : &entries.back();
  const auto& outcome = standing->deciding();
  if (!outcome) return nullptr;
  const auto found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return entry.run->run == outcome->run; });
  return found == entries.end() ? nullptr : &*found;
}

std::vector<Subject> subjects_of(const SiteContent& content) {
  std::vector<Subject> subjects;
  std::map<std::string, std::size_t> places;
  for (const auto& standing : content.standings.experiments) {
    places[standing.name] = subjects.size();
    subjects.push_back({standing.name, standing.question, &standing});
  }
  for (const auto* runs : {&content.unlisted, &content.runs})
    for (const auto& run : *runs)
      for (const auto& result : run.experiments) {
        const auto [place, is_new] = places.try_emplace(result.name, subjects.size());
        if (is_new) subjects.push_back({result.name});
        auto& subject = subjects[place->second];
        if (!subject.standing) subject.question = result.question;
        subject.entries.push_back({&run, &result});
      }
  for (auto& subject : subjects) {
    link_fixes(subject.entries);
    if (const auto found = content.changes.find(subject.name); found != content.changes.end())
      subject.changes = found->second;
    subject.file = content.file;
  }
  for (const auto& decision : content.decisions)
    if (const auto place = places.find(decision.terms.experiment); place != places.end())
      subjects[place->second].decisions.push_back(&decision);
  rank(subjects, [](const Subject& subject) {
    return std::pair(subject.standing != nullptr, subject.status());
  });
  return subjects;
}

}  // namespace squall::report
