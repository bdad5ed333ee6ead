
#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "base/words.h"
#include "history/file.h"
#include "history/rematch.h"
#include "judge/judge.h"

namespace squall::judge {
namespace {

// What a run with the edited patterns would have gone on to do, and this run did not.
std::optional<std::string> step_not_taken(const history::Setup& setup,
                                          const history::Events& events) {
  std::map<std::optional<std::string>, int> trials;  // for each variant
  history::Events so_far;
  Judge judge(setup, so_far);
  for (const auto& event : events) {
    so_far.push_back(event);
    const auto* task = std::get_if<history::TaskStart>(&event.body);
    if (task != nullptr && task->group == Group::treatment) ++trials[task->variant];
    if (std::holds_alternative<history::TrialEnd>(event.body) && !judge.wanted().verify.empty())
      return "`verify` was not run for a task that now needs it";
  }
  if (!setup.gateway && trials.empty())
    return "the control passes with the edited patterns, but the run stopped before any fault";
  if (!setup.gateway && trials.begin()->second < setup.trials)
    return "the run stopped before it had made all its trials";
  return std::nullopt;
}

Judgement judge_edited(history::Setup setup, history::Events& events, const plan::Plan& edited,
                       const Redactor& redactor) {
  const auto* experiment = edited.experiment(setup.name);
  if (experiment == nullptr || experiment->task.shape() != setup.shape)
    throw UsageError(
        "the history has an experiment \"{}\" on a {}, and the experiment file has not",
        printable(setup.name), word(setup.shape));
  if (auto doubt = history::rematch(experiment->task, redactor, setup, events)) {
    events = {{.seq = 1, .body = std::move(*doubt)}};
  } else if (auto step = step_not_taken(setup, events); step && !events.empty()) {
    events.push_back(
        {.seq = events.back().seq + 1,
         .body = history::Gap{*step, "Run the experiment again with the edited file."}});
  }
  return judge(setup, events);
}

JudgedRun judge_each(history::Reader& reader, const std::string& path, const auto& judge_one) {
  const auto& header = reader.header();
  std::map<std::string, Judgement> judged;
  const history::Setup* current = nullptr;
  history::Events events;
  const auto finish = [&] {
    if (current != nullptr) judged[current->name] = judge_one(*current, events);
    events.clear();
  };
  while (auto event = reader.next()) {
    if (const auto* start = std::get_if<history::ExperimentStart>(&event->body)) {
      finish();
      const auto found = std::ranges::find(header.experiments, start->name, &history::Setup::name);
      current = found == header.experiments.end() ? nullptr : &*found;
    }
    if (current != nullptr) events.push_back(std::move(*event));
  }
  finish();

  JudgedRun result{run_result(header, path)};
  for (const auto& setup : header.experiments)
    result.experiments.push_back(judged.contains(setup.name) ? std::move(judged[setup.name])
                                                             : judge(setup, {}));
  return result;
}

}  // namespace

RunResult run_result(const history::Header& header, const std::string& history_path) {
  return {.run = header.run,
          .seed = header.seed,
          .history = history_path,
          .started = header.started,
          .by = header.by,
          .commit = header.commit};
}

JudgedRun judge_file(const std::string& path) {
  history::Reader reader(path);
  return judge_each(reader, path, judge);
}

JudgedRun judge_file(const std::string& path, const plan::Plan& edited, const Redactor& redactor) {
  history::Reader reader(path);
  if (reader.header().version < 2)
    throw UsageError(
        "this history is of format 1, which keeps too little to try other patterns on; run the "
        "experiment again");
  return judge_each(reader, path, [&](const history::Setup& setup, history::Events& events) {
    return judge_edited(setup, events, edited, redactor);
  });
}

}  // namespace squall::judge
