// The parts: an export of spans; the name of an experiment; and a script each for its control and
// its treated trial. A line is one thing that the agent does, or that those spans end its task.
#include "protocols/spans.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "fuzz/targets.h"
#include "history/format.h"
#include "judge/judge.h"
#include "loader/load.h"
#include "protocols/amqp/call.h"
#include "protocols/http/call.h"
#include "protocols/redis/call.h"
#include "tasks/tracker.h"

namespace squall::fuzz {
namespace {

namespace events = squall::history;

constexpr std::string_view tracked_file = R"(
dependencies:
  web: {protocol: http, upstream: "http://127.0.0.1:1", env: A}
  model: {protocol: openai, upstream: "http://127.0.0.1:2", env: B}
  tools: {protocol: mcp, upstream: "http://127.0.0.1:3", env: C}
  redis: {protocol: redis, upstream: "redis://127.0.0.1:4", env: D}
  amqp: {protocol: amqp, upstream: "amqp://127.0.0.1:5", env: E}
agent: {command: agent}
task: {deadline: 5s, effects: [web POST /events], success: {output: done}, failure: {output: gave up}}
experiments:
  - {name: outage, question: q, fault: {kind: outage, target: web, count: 2}}
  - {name: expiry, question: q, fault: {kind: credential, target: web}}
  - {name: model, question: q, fault: {kind: model, target: model, mode: length}}
  - {name: mcp, question: q, fault: {kind: outage, target: tools, mode: hang, for: 1s}}
  - name: service
    question: q
    faults: [{kind: corrupt, target: web}, {kind: latency, target: model, delay: 1s}]
    task: {http: {url: "http://127.0.0.1:6"}}
  - name: redis
    question: q
    fault: {kind: outage, target: web, mode: lost-reply}
    task: {queue: {dependency: redis, name: jobs, dead_letter: dead}}
  - name: amqp
    question: q
    fault: {kind: rate-limit, target: web}
    task: {queue: {dependency: amqp, name: jobs}}
)";

const plan::Plan& tracked_plan() {
  static const auto plan = loader::parse(tracked_file, "squall.yaml", loader::Use::run,
                                         [](const std::string&) { return std::nullopt; });
  return plan;
}

std::string next_word(std::string_view& text) {
  std::string word(text.substr(0, text.find(' ')));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

// Stands in for the lab and the proxy, and calls the tracker in the orders that they may.
class Stage {
 public:
  Stage(const plan::Experiment& experiment, std::vector<protocols::RootSpan> spans,
        Redactor& redactor)
      : experiment_(experiment), spans_(std::move(spans)), redactor_(redactor) {
    log_.add("", events::ExperimentStart{experiment.name});
  }

  events::Events finish() {
    log_.add("", events::ExperimentEnd{});
    return log_.take();
  }

  void trial(events::TrialStart::Purpose purpose, std::string_view script) {
    log_.add("", events::TrialStart{static_cast<int>(purpose), purpose});
    tracker_.emplace(tasks::TrackerSetup{experiment_, log_, redactor_, profile_});
    group_ = static_cast<events::Group>(purpose);
    start();
    for (auto line : split(script, '\n')) {
      const auto verb = next_word(line);
      act(verb, replace_all(line, "@", task_));
      now_ += 10ms;
      tracker_->close_due();
    }
    while (!calls_.empty()) end(events::CallEnd::Outcome::abandoned, 0);
    for (int turn = 0; !tracker_->all_closed(); ++turn) {
      require(turn < 1000, "every task is closed by its deadline");
      now_ = std::max(now_, tracker_->next_due().value());
      tracker_->close_due();
    }
    tracker_->take_leftovers();
    log_.add("", events::TrialEnd{});
  }

 private:
  void start() {
    task_ = "sq-0123abcd-" + std::to_string(++tasks_);
    tracker_->start(task_, {.group = group_});
    if (const auto& queue = experiment_.task.queue)
      tracker_->enqueued(task_, queue->dependency == "redis" ? protocols::Message{"jobs", "", task_}
                                                             : delivery(task_));
  }

  static protocols::Message delivery(const std::string& body) {
    return {"jobs", "1", body, &protocols::amqp::carrier, body};
  }

  void act(const std::string& verb, std::string_view rest) {
    const auto shape = experiment_.task.shape();
    const auto whose = shape == plan::Shape::process ? task_ : "";
    const auto number = [&] { return parse_number<std::uint16_t>(next_word(rest)).value_or(0); };
    if (verb == "start") start();
    if (verb == "wait") now_ += number() * 1ms;
    if (verb == "lift") tracker_->lift();
    if (verb == "out") tracker_->output(whose, infer::OutputStream::out, std::string(rest) + "\n");
    if (verb == "err") tracker_->output(whose, infer::OutputStream::err, std::string(rest) + "\n");
    if (verb == "exit") tracker_->exited(whose, {.code = number()});
    if (verb == "reply" && shape == plan::Shape::service) {
      const int status = number();
      tracker_->replied(task_, status, rest);
    }
    if (verb == "spans")
      for (const auto& span : spans_) tracker_->span_ended(task_, span.failed, span.took);
    if (const auto* dependency = tracked_plan().dependency(verb)) call(*dependency, rest);
    if (verb == "hangup" && !calls_.empty()) end(events::CallEnd::Outcome::abandoned, 0);
    if (verb == "answer" && !calls_.empty()) {
      const int status = number();
      answer(status, replace_all(rest, "|", "\r\n"));
    }
  }

  static protocols::Request request_to(const protocols::Protocol* protocol, std::string_view text) {
    if (protocol->name == "redis") {
      const auto words = split(text, ' ');
      return protocols::describe_command({words.begin(), words.end()}, 0);
    }
    const auto verb = next_word(text);
    if (protocol->name == "amqp") {
      if (verb == "consume") return protocols::amqp::describe_receive("jobs", true);
      if (verb == "publish") {
        const auto key = next_word(text);
        return protocols::amqp::describe_publish("", key, {.body = std::string(text)});
      }
      return protocols::amqp::describe_settling(
          verb == "ack" ? protocols::amqp::Method::ack : protocols::amqp::Method::nack,
          verb == "requeue", {delivery(std::string(text))});
    }
    const auto target = next_word(text);
    const protocols::Head head{.method = verb, .target = target};
    return protocols::describe_request(head, "", text, *protocol);
  }

  void call(const plan::Dependency& dependency, std::string_view text) {
    auto request = request_to(dependency.protocol, text);
    if (const auto begun = tracker_->begin(dependency, request)) {
      require(
          group_ != events::Group::control ||
              (begun->action.forwards() && !begun->action.rewrites && begun->action.delay == 0s),
          "a control is never faulted");
      calls_.push_back({*begun, std::move(request), dependency.protocol});
    }
  }

  void answer(int status, const std::string& body) {
    using Outcome = events::CallEnd::Outcome;
    const auto& [begun, request, protocol] = calls_.back();
    if (!begun.action.forwards()) return end(Outcome::error, begun.action.refusal.status);
    protocols::Reply reply;
    if (protocol->name == "redis")
      reply = protocols::describe_reply(request, protocols::parse_resp(body));
    else if (protocol->name != "amqp")
      reply = protocols::describe_reply({.status = status}, body, *protocol, request);
    else if (request.verb == "consume")
      reply.messages = {delivery(body)};
    tracker_->answered(begun.call, reply);
    if (begun.action.rewrites) tracker_->rewritten(begun.call, reply.body);
    end(reply.failed ? Outcome::error : Outcome::ok, status);
  }

  void end(events::CallEnd::Outcome outcome, int status) {
    const auto& begun = calls_.back().begun;
    tracker_->ended({begun.call, outcome, status, begun.action.forwards()});
    tracker_->forget(begun.call);
    calls_.pop_back();
  }

  struct Call {
    tasks::BegunCall begun;
    protocols::Request request;
    const protocols::Protocol* protocol;
  };

  const plan::Experiment& experiment_;
  std::vector<protocols::RootSpan> spans_;
  Redactor& redactor_;
  Duration now_{};
  events::Log log_{[this] { return now_; }};
  tasks::AgentProfile profile_;
  std::optional<tasks::Tracker> tracker_;
  std::vector<Call> calls_;
  events::Group group_{};
  std::string task_;
  int tasks_ = 10'000;
};

void check_tracker(std::string_view input, std::vector<protocols::RootSpan> spans) {
  constexpr std::string_view secret = "hunter22";
  const auto* experiment = tracked_plan().experiment(part(input, 1));
  if (experiment == nullptr) return;
  Redactor redactor;
  redactor.know(secret);
  Stage stage(*experiment, std::move(spans), redactor);
  stage.trial(events::TrialStart::Purpose::control, part(input, 2));
  stage.trial(events::TrialStart::Purpose::treatment, part(input, 3));
  const auto recorded = stage.finish();

  std::map<std::string, bool> is_open;
  for (const auto& event : recorded) {
    require(!contains(events::to_line(event), secret), "a history holds no secret");
    if (event.task.empty()) continue;
    require(is_open[event.task] != std::holds_alternative<events::TaskStart>(event.body),
            "a task's events lie between its start and its close");
    is_open[event.task] = !std::holds_alternative<events::TaskClose>(event.body);
  }
  const auto result =
      judge::judge(events::setup_of(tracked_plan(), *experiment, redactor), recorded).result;
  require(result.status != judge::Status::passed || result.faults_fired > 0,
          "nothing passes that met no fault");
}

}  // namespace

void otlp(std::string_view input) {
  const auto body = part(input, 0);
  const auto spans =
      body.starts_with('{') ? protocols::roots_in_json(body) : protocols::roots_in_protobuf(body);
  if (!spans) return;
  for (const auto& span : *spans)
    require(span.trace.size() == 32 && span.took >= 0s && span.took <= 24h,
            "a root span has a trace and a length");
  check_tracker(input, *spans);
}

}  // namespace squall::fuzz
