#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "loader/sections.h"

namespace squall::loader {
namespace {

using yaml::Map;
using yaml::Node;

Load read_load(const Node& node, Values& values) {
  const Map map(node, "\"load\"", "rate duration");
  const auto& rate = map.need("rate");
  const auto per_second = parse_rate(values.quantity(rate));
  if (!per_second) yaml::wrong_type(rate, "a rate above 0", "write it like 2/s or 30/min");
  const Load load{*per_second, values.positive_duration(map.need("duration"))};
  if (load.tasks() > limits::load_tasks)
    fail(node.place, fmt::format("this load sends more than {} tasks", limits::load_tasks),
         "lower the rate or the duration");
  return load;
}

// The record shows `expect` with no variable set, so it takes none.
std::vector<Verdict> read_expect(const Node& node, Values& values) {
  auto choices = all_words<Verdict>();
  std::erase(choices, word(Verdict::inconclusive));
  std::vector<Verdict> verdicts;
  for (const auto* item : yaml::one_or_many(node)) {
    if (contains(item->text, "${"))
      fail(item->place, "\"expect\" cannot hold a variable", "write the verdict out");
    if (from_word<Verdict>(item->text) == Verdict::inconclusive)
      fail(item->place, "an experiment cannot expect \"inconclusive\"",
           "it means that nothing was learned, and is never a pass");
    const auto verdict = *from_word<Verdict>(choices[values.choice(*item, "verdict", choices)]);
    if (std::ranges::count(verdicts, verdict) == 0) verdicts.push_back(verdict);
  }
  if (verdicts.empty()) fail(node.place, "\"expect\" is empty", "name a verdict, or remove it");
  return verdicts;
}

Experiment read_experiment(const Node& root, const Node& node, Use use, Values& values,
                           const Declared& declared) {
  const Map map(node, "an experiment",
                "name question fault faults task load trials expect blast_radius");
  Experiment experiment{.name = read_name(map.need("name"))};
  constexpr std::string_view ask = "say what you want to learn from it";
  const auto& question = map.need("question", ask);
  experiment.question = trim(yaml::text(question));
  if (experiment.question.empty()) fail(question.place, "\"question\" is empty", ask);
  if (map.find("faults") == nullptr)
    map.need("fault", "write it like fault: {kind: outage, target: calendar}");
  else
    map.refuse("fault", "an experiment has \"fault\" or \"faults\", not both",
               "move this one into the list");
  if (const auto* expect = map.find("expect")) experiment.expect = read_expect(*expect, values);
  const auto task = effective_task(root, &node);
  if (use != Use::record) {
    experiment.faults = read_faults(node, values, declared);
    experiment.task = read_task(task, values, declared);
    if (const auto* load = map.find("load")) experiment.load = read_load(*load, values);
    if (const auto* trials = map.find("trials"))
      experiment.trials = values.integer(*trials, 1, limits::trials);
    if (const auto* radius = map.find("blast_radius"))
      experiment.blast_radius = read_blast_radius(*radius, values);
    experiment.variables = variable_values(node, task, values.environment());
  }
  experiment.fingerprint = fingerprint(node, task);
  return experiment;
}

}  // namespace

std::vector<Experiment> read_experiments(const Node& root, Use use, Values& values,
                                         const Declared& declared) {
  const auto* listed = root.find("experiments");
  if (listed == nullptr) return {};
  if (use == Use::run && yaml::list(*listed).empty())
    fail(listed->place, "there is no experiment to run", "add one to the list");
  std::vector<Experiment> experiments;
  std::map<std::string, const Node*> names;
  for (const auto& node : yaml::list(*listed)) {
    experiments.push_back(read_experiment(root, node, use, values, declared));
    // Names become file names, and some file systems ignore letter case.
    const auto* name = node.find("name");
    if (const auto [first, is_new] = names.emplace(lower(name->text), name); !is_new)
      fail(name->place, "two experiments are called " + as_written(*name),
           fmt::format("the other is on line {}", first->second->place.line()));
  }
  return experiments;
}

}  // namespace squall::loader
