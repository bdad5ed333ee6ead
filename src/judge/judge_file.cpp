#include <algorithm>
#include <map>

#include "history/file.h"
#include "judge/judge.h"

namespace squall::judge {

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
  const auto& header = reader.header();
  std::map<std::string, Judgement> judged;
  const history::Setup* current = nullptr;
  history::Events events;
  const auto finish = [&] {
    if (current != nullptr) judged[current->name] = judge(*current, events);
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

}  // namespace squall::judge
