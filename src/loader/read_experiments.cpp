#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "loader/sections.h"

namespace squall::loader {
namespace {

KeyTable load_keys(Load& load) {
  const auto rate = [](Values& values, const Node& node) {
    const auto per_second = parse_rate(values.quantity(node));
    if (!per_second) yaml::wrong_type(node, "a rate above 0", "write it like 2/s or 30/min");
    return *per_second;
  };
  return {"\"load\"",
          {{"rate", as::value(Type::rate, load.per_second, rate), "Tasks in a unit of time.",
            required()},
           {"duration", as::positive_duration(load.duration), "For how long tasks are sent.",
            required()}},
          [&](const Map& map) {
            if (load.tasks() > limits::load_tasks)
              fail(map.node().place,
                   fmt::format("this load sends more than {} tasks", limits::load_tasks),
                   "lower the rate or the duration");
          }};
}

Value verdicts_value(std::vector<Verdict>& verdicts) {
  static const Meanings<Verdict> meanings{
      {Verdict::recovered, "The task was done, correctly and in time."},
      {Verdict::degraded, "It was slow, took its plan B, or failed and said so."},
      {Verdict::lost, "It ended undone, and nobody was told."},
      {Verdict::hung, "It had not ended by the deadline."},
      {Verdict::corrupted, "It left a wrong state, or claimed a success that was none."}};
  auto value = as::word(verdicts, "verdict", meanings);
  value.read = [&verdicts, add = value.read](const Node& node, Values& values) {
    if (from_word<Verdict>(node.text) == Verdict::inconclusive)
      fail(node.place, "an experiment cannot expect \"inconclusive\"",
           "it means that nothing was learned, and is never a pass");
    add(node, values);
    if (std::ranges::count(verdicts, verdicts.back()) > 1) verdicts.pop_back();
  };
  return value;
}

constexpr auto ask = "say what you want to learn from it";

std::string read_question(Values& /*values*/, const Node& node) {
  if (trim(yaml::text(node)).empty()) fail(node.place, "\"question\" is empty", ask);
  return std::string(trim(node.text));
}

void check_turns_of_faults(const Node& node, const Experiment& experiment) {
  const auto turns = std::ssize(experiment.task.turns);
  for (std::size_t i = 0; i < experiment.faults.size(); ++i)
    if (experiment.faults[i].turn > std::max<std::ptrdiff_t>(turns, 1))
      fail(fault_nodes(node).at(i)->find("turn")->place,
           turns == 0 ? "the task is no conversation"
                      : "the task has only " + counted(turns, "turn"),
           turns == 0 ? "list its payloads in \"turns\", or remove \"turn\"" : "lower \"turn\"");
}

void read_experiment(const Node& node, Values& values, Loading& loading) {
  auto& experiment = loading.plan.experiments.emplace_back(Experiment{.task = loading.plan.task});
  experiment_keys(experiment, loading).read(node, values);
  check_turns_of_faults(node, experiment);
  const auto task = effective_task(*loading.root, node.find("task"));
  if (loading.use != Use::record)
    experiment.variables = variable_values(node, task, values.environment());
  experiment.fingerprint = fingerprint(node, task);
  // Names become file names, and some file systems ignore letter case.
  const auto* name = node.find("name");
  if (const auto [first, is_new] = loading.experiment_names.emplace(lower(name->text), name);
      !is_new)
    fail(name->place, "two experiments are called " + as_written(*name),
         fmt::format("the other is on line {}", first->second->place.line()));
}

}  // namespace

KeyTable experiment_keys(Experiment& experiment, const Loading& loading) {
  const auto name = [](Values& /*values*/, const Node& node) { return read_name(node); };
  // The record is shown with no variable set, so it skips the keys that may hold one.
  const bool skip = loading.use == Use::record;
  return {"an experiment",
          {{"name", as::value(Type::name, experiment.name, name),
            "A name, unique whatever the letter case.", required()},
           {"question", as::value(Type::text, experiment.question, read_question),
            "What you want to learn.", required(ask)},
           {"faults",
            faults_value(experiment.faults, Value::Count::list, loading),
            "Several faults at once.",
            {.excludes = {"fault", "an experiment has \"fault\" or \"faults\", not both",
                          "move this one into the list"},
             .if_empty = "add a fault"}},
           {"fault", faults_value(experiment.faults, Value::Count::one, loading), "What to break.",
            required("write it like fault: {kind: outage, target: calendar}", "faults")},
           {"expect",
            verdicts_value(experiment.expect),
            "The verdicts that pass.",
            {.if_empty = "name a verdict, or remove it", .no_variables = true}},
           {"task",
            task_value(experiment.task, loading),
            "Each key replaces that of the file's task, whole; null removes it.",
            {.overrides = true, .skip = skip}},
           {"load", as::map([&] { return load_keys(experiment.load.emplace()); }),
            "Send many tasks, at a steady rate.", skipped_if(skip)},
           {"trials", as::integer(experiment.trials, 1, limits::trials), "How often it is run.",
            skipped_if(skip)},
           {"blast_radius",
            as::map([&] { return blast_radius_keys(experiment.blast_radius.emplace()); }),
            "Its bounds on a gateway.", skipped_if(skip)}}};
}

Value experiments_value(Loading& loading) {
  return {Type::map, Value::Count::list,
          [&](const Node& node, Values& values) { read_experiment(node, values, loading); },
          [&] { return experiment_keys(loading.plan.experiments.emplace_back(), loading); }};
}

}  // namespace squall::loader
