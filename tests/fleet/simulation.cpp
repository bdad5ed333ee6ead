#include "fleet/simulation.h"

#include "base/limits.h"
#include "report/reasons.h"

namespace squall::fleet {
namespace {

std::shared_ptr<const plan::Plan> plan_for(const plan::BlastRadius& radius, plan::Fault fault) {
  fault.target = plan::CallPattern::parse("calendar");
  plan::Experiment experiment{.name = "it", .faults = {fault}, .blast_radius = radius};
  experiment.expect = {plan::Verdict::recovered, plan::Verdict::degraded};
  experiment.task.deadline = 10s;
  experiment.task.settle = 50ms;
  experiment.task.http.emplace();
  experiment.task.effects = {{{plan::CallPattern::parse("calendar POST /events")}}};
  experiment.task.failure.output.emplace("gave up");
  experiment.task.success.output.emplace("booked");
  return std::make_shared<const plan::Plan>(plan::Plan{.experiments = {experiment}});
}

Replica replica(std::size_t index) { return {std::to_string(index), "r" + std::to_string(index)}; }

std::vector<Replica> roll_of(std::size_t count) {
  std::vector<Replica> listed(count);
  for (std::size_t i = 0; i < count; ++i) listed[i] = replica(i);
  return listed;
}

}  // namespace

Simulation::Simulation(const plan::BlastRadius& radius, std::vector<Node> given, plan::Fault fault)
    : nodes(std::move(given)),
      plan(plan_for(radius, std::move(fault))),
      admission(plan, plan->experiments.front(), redactor, 1, [this] { return now; }),
      leader(admission, "run", {.experiment = "it", .seed = 1}, roll_of(nodes.size())) {
  pass(200ms);
}

void Simulation::pass(Duration time, Duration step) {
  for (const auto until = now + time; now < until;) {
    now += step;
    if (!leader_paused) lead();
    for (std::size_t i = 0; i < nodes.size(); ++i)
      if (!nodes[i].paused) follow(i);
  }
}

void Simulation::lead() {
  for (auto& node : nodes)
    for (; !node.reports.empty() && node.reports.front().first <= now; node.reports.pop_front())
      leader.receive(report_from(node.reports.front().second));
  progress = leader.advance();
  for (const auto& event : progress.events) {
    if (std::holds_alternative<history::TaskClose>(event.body)) admission.release(event.task, 0us);
    events.push_back(event);
  }
  for (const auto& order : leader.take_orders()) {
    const auto text = to_json(order);
    transcript += text;
    for (auto& node : nodes) node.orders.emplace_back(now + node.lag, text);
  }
}

void Simulation::follow(std::size_t index) {
  auto& node = nodes[index];
  for (; !node.orders.empty() && node.orders.front().first <= now; node.orders.pop_front()) {
    const auto order = order_from(node.orders.front().second);
    if (node.member)
      node.member->receive(order);
    else
      node.member = std::make_shared<Member>(
          plan, plan->experiments.front(), redactor,
          [this, &node] { return node.offset + scaled(now, node.rate); }, replica(index), order);
  }
  if (const auto report = node.member ? node.member->take_report() : std::nullopt)
    transcript += node.reports.emplace_back(now + node.lag, to_json(*report)).second;
}

std::optional<tasks::CallHandle> Simulation::begin(std::size_t node, const std::string& key,
                                                   bool at_entry) {
  auto& member = *nodes[node].member;
  const auto head = protocols::parse_request("POST /events HTTP/1.1\r\nHost: a\r\n\r\n");
  const plan::Dependency dependency{.name = at_entry ? "task" : "calendar"};
  protocols::Request request{
      .verb = "POST", .path = "/events", .write = true, .credential = "Bearer hunter2"};
  if (!member.may_claim(key, at_entry, head) || !member.claims(key, at_entry, head))
    return std::nullopt;
  const auto turn = member.turn_for(key);
  if (!turn) return member.begin(dependency, key, head, request);
  while (!turn->has_come()) pass(1ms);
  return turn->take(dependency, head, request);
}

std::optional<tasks::CallHandle> Simulation::enter(std::size_t node, const std::string& key) {
  return begin(node, key, true);
}

void Simulation::reply(std::optional<tasks::CallHandle>& entry, int status) {
  if (!entry) return;
  entry->answered({.status = status, .body = status == 200 ? "booked" : "gave up"});
  entry->ended({.status = status});
  entry.reset();
}

bool Simulation::write(std::size_t node, const std::string& key) {
  using Outcome = history::CallEnd::Outcome;
  auto handle = begin(node, key, false);
  if (!handle) return false;
  const bool passes = handle->action.forwards();
  if (passes) handle->answered({.status = 201});
  handle->ended({.outcome = passes ? Outcome::ok : Outcome::reset, .forwarded = passes});
  return !passes;
}

judge::ExperimentResult Simulation::judged() {
  pass(1s);
  // A replica that saw a write fail waits for its retry, though that went through another.
  if (progress.open > 0) pass(limits::late_retry_quiet, 10ms);
  for (auto& event : leader.finish()) events.push_back(std::move(event));
  auto setup = history::setup_of(*plan, plan->experiments.front(), redactor);
  setup.gateway = true;
  return report::in_words(judge::judge(setup, events));
}

}  // namespace squall::fleet
