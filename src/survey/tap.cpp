#include "survey/tap.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/limits.h"
#include "base/text.h"
#include "survey/calls.h"
#include "wire/celery.h"

namespace squall::survey {
namespace {

const std::string endless_task = "survey";

void remark(Sighting& sighting, const std::string& text) {
  if (std::ranges::count(sighting.remarks, text) == 0) sighting.remarks.push_back(text);
}

}  // namespace

Tap::Tap(proxy::Loop& loop, Sighting& sighting, const Settings& settings,
         std::vector<std::string> kept, Redactor& redactor)
    : sighting_(sighting),
      kept_(std::move(kept)),
      tracker_(std::make_shared<tasks::Tracker>(tasks::Scope{unharmed_, log_, redactor, lessons_})),
      proxy_(loop, *this),
      interception_(
          loop, {{}, std::filesystem::current_path()},
          [this](const auto& route, Fd client) { proxy_.serve(route, std::move(client)); }) {
  tracker_->start(endless_task, {});
  interception_.board.on_host = std::bind_front(&Tap::open_host, this);
  // squall's own connections already trust SSL_CERT_FILE.
  for (const auto& [name, value] : settings.environment) {
    std::error_code missing;
    if ((name == "NODE_EXTRA_CA_CERTS" || name == "REQUESTS_CA_BUNDLE" ||
         name == "CURL_CA_BUNDLE") &&
        std::filesystem::is_regular_file(value, missing)) {
      sighting.ca_variable = name;
      ca_ = value;
    }
  }
  for (const auto& lead : sighting.leads.followed) {
    auto socket = proxy::listen_on({"127.0.0.1", 0}, lead.names.front());
    const auto index = doors_.size();
    doors_.push_back(
        {dependency_for(std::to_string(index), lead.url), proxy::local_address(socket.get())});
    listeners_.emplace_back(loop, std::move(socket),
                            [this, index](Fd client) { admit(index, std::move(client)); });
  }
}

Tap::~Tap() { tracker_->retire(); }

// Any HTTP server is taken for MCP's, as only that dialect reads which tools are read-only.
plan::Dependency Tap::dependency_for(const std::string& name, const Url& url) const {
  return {.name = name,
          .protocol = url.scheme.starts_with("redis")  ? plan::Protocol::redis
                      : url.scheme.starts_with("amqp") ? plan::Protocol::amqp
                                                       : plan::Protocol::mcp,
          .upstream = url,
          .ca = url.tls() ? ca_ : ""};
}

// The route is made late, so that a host which the agent never calls is not even looked up.
void Tap::admit(std::size_t lead, Fd client) {
  auto& door = doors_[lead];
  if (!door.route) {
    door.route = std::make_shared<proxy::Route>(door.dependency, door.address);
    if (!plan::is_broker(door.dependency.protocol))
      door.route->destination = interception_.board.way_to(door.route->destination);
    if (sighting_.leads.followed[lead].protocol == plan::Protocol::mcp)
      door.route->relocation = proxy::relocation_of({{door.dependency, door.address}});
  }
  proxy_.serve(door.route, std::move(client));
}

void Tap::open_host(const Url& origin) {
  if (is_own(origin.address) || std::ranges::count(hosts_, origin.origin(), &Url::origin) > 0 ||
      std::ranges::count(kept_, origin.address.host) > 0 ||
      std::ranges::count(kept_, origin.address.text()) > 0)
    return;
  if (hosts_.size() == limits::survey_hosts)
    return remark(sighting_, fmt::format("Hosts after the first {}.", limits::survey_hosts));
  hosts_.push_back({.scheme = origin.scheme, .address = origin.address});
  interception_.board.open({dependency_for(origin.origin(), hosts_.back()), origin.address});
}

bool Tap::is_own(const Address& address) const {
  return address == interception_.board.address() ||
         std::ranges::count(doors_, address, &Door::address) > 0;
}

plan::Pairs Tap::environment() const {
  plan::Pairs variables;
  std::vector<Address> own;
  for (std::size_t i = 0; i < doors_.size(); ++i) {
    own.push_back(doors_[i].address);
    for (const auto& name : sighting_.leads.followed[i].names)
      variables.emplace_back(name, proxy::url_at(doors_[i].dependency, doors_[i].address).text());
  }
  // A server on this machine may be hard-coded, too.
  std::ranges::copy(interception_.variables({{"localhost", 1}}, own),
                    std::back_inserter(variables));
  return variables;
}

std::optional<std::size_t> Tap::interest(const plan::Dependency& /*dependency*/,
                                         const wire::Head& /*request*/) {
  return limits::inspected_body_bytes;
}

// One that first sends a message is waiting for its answer, and one pop makes no worker.
void Tap::note_receive(std::size_t lead, const wire::Request& request) {
  if (request.queue->queues.empty() || std::ranges::any_of(sighting_.calls, &Call::pushes)) return;
  const auto& queue = request.queue->queues.front();
  if (wire::celery::is_bookkeeping(queue) || queue.starts_with("amq.")) return;
  // To wait on a queue says more than any number of looks at it.
  const auto polls = polls_[queue] += request.verb.starts_with('B') ? 1'000'000 : 1;
  if (polls_.size() == 1 && polls == 1 && (request.verb == "LPOP" || request.verb == "RPOP"))
    return;
  // A worker may begin by moving stranded messages back to the queue that it then works on.
  if (receive_ && (queue != receive_->moves_to || polls <= polls_[receive_->queues.front()]))
    return;
  receive_ = request.queue;
  receive_lead_ = lead;
}

std::optional<tasks::Ticket> Tap::begin(const plan::Dependency& dependency, wire::Request request,
                                        const wire::Head* head) {
  auto call = call_of(dependency.upstream, request, head);
  call.lead = parse_number<std::size_t>(dependency.name);
  call.in_task = !request.plumbing || head != nullptr;
  if (producing_ && head == nullptr) call.in_task = false;
  if (producing_ && (call.pushes || head != nullptr)) {
    producing_ = false;
    last_call_ = monotonic_now();
  }
  call.by_own_proxy = head != nullptr && interception_.onward.proxy_for(call.url) != nullptr;
  if (const auto tool = lessons_.tools.find({dependency.name, call.path});
      tool != lessons_.tools.end() && tool->second.read_only)
    call.write = false;
  if (head != nullptr && call.protocol != plan::Protocol::mcp) {
    request.api = wire::Api::none;
    request.plumbing = false;
  }
  const bool receives = request.queue && request.queue->kind == wire::QueueCommand::Kind::receive;
  const bool known_worker = receive_.has_value();
  if (receives && !(known_worker && task_begun_)) note_receive(*call.lead, request);
  if (receive_)
    for (const auto& queue : receive_->queues) foreign_work().watch(queue);
  if (request.queue) foreign_work().commanded(*request.queue);
  // It is no call of the task's, but its reply must be seen.
  if (receives && known_worker) return tasks::Ticket(tracker_, 0, {});
  if (sighting_.calls.size() == limits::survey_calls) {
    remark(sighting_, fmt::format("Calls after the first {}.", limits::survey_calls));
    return std::nullopt;
  }
  const auto name = dependency.name + call.verb + call.path;
  const bool listens =
      head != nullptr && call.verb == "GET" && contains(head->field("accept"), "text/event-stream");
  const bool is_work = call.in_task && !receives && !listens && !is_chatter(call) &&
                       (plan::is_model(call.protocol) || !routine_.contains(name));
  if (!task_begun_) routine_.insert(name);
  if (is_work) last_call_ = monotonic_now();
  sighting_.calls.push_back(std::move(call));
  // The tracker would take it for the broker's business, and not tell how it ends.
  request.queue.reset();
  const auto begun = tracker_->begin(dependency, std::move(request), endless_task, false);
  if (!begun) return std::nullopt;
  if (!receives)
    open_[begun->call] = {sighting_.calls.size() - 1,
                          is_work && sighting_.calls.back().verb != "list"};
  return tasks::Ticket(tracker_, begun->call, begun->action);
}

bool Tap::delivers(const wire::QueueCommand& command) { return foreign_work().delivers(command); }

bool Tap::hands_over(const plan::Dependency& broker, const wire::QueueCommand& receive,
                     const std::vector<wire::Message>& messages, bool can_withhold) {
  if (broker.name != std::to_string(receive_lead_)) return true;
  auto& work = foreign_work();
  const auto is_task = [&](const wire::Message& message) {
    return message.job == sighting_.task_id ||
           (!payload_.empty() && message.bytes.ends_with(payload_)) ||
           contains(message.bytes + message.content, sighting_.task_id);
  };
  const auto is_foreign = [&](const wire::Message& message) {
    return work.watches(message.queue) && !is_task(message);
  };
  const bool withholds =
      can_withhold && work.deliveries_stopped() && std::ranges::any_of(messages, is_foreign);
  for (const auto& message : messages) {
    if (withholds)
      work.withhold({receive, message, broker.name});
    else if (is_foreign(message))
      work.delivered({receive, message, broker.name});
  }
  return !withholds;
}

void Tap::update() {
  using Outcome = history::CallEnd::Outcome;
  for (const auto& event : log_.take()) {
    const auto* answer = std::get_if<history::Answered>(&event.body);
    const auto* end = std::get_if<history::CallEnd>(&event.body);
    const auto open = open_.find(answer != nullptr ? answer->call : end != nullptr ? end->call : 0);
    if (open == open_.end()) continue;
    auto& call = sighting_.calls[open->second.call];
    if (answer != nullptr && answer->result == history::Answered::Result::done)
      call.result = Call::Result::done;
    if (answer != nullptr) call.status = answer->status;
    if (end == nullptr) continue;
    if (end->outcome != Outcome::ok && end->outcome != Outcome::abandoned)
      call.result = Call::Result::failed;
    if (open->second.is_work) last_call_ = monotonic_now();
    open_.erase(open);
  }
}

void Tap::begin_task(bool by_producer, std::string payload) {
  payload_ = std::move(payload);
  producing_ = by_producer;
  task_begun_ = true;
  for (auto& call : sighting_.calls) call.in_task = false;
}

Duration Tap::silence() const {
  const bool busy = std::ranges::any_of(open_, [](const auto& one) { return one.second.is_work; });
  return busy || producing_ ? 0us : monotonic_now() - last_call_;
}

void Tap::unreachable(const plan::Dependency& dependency, const std::string& why) {
  const auto lead = parse_number<std::size_t>(dependency.name);
  const auto cause = interception_.board.turned_away(dependency.upstream.address);
  remark(
      sighting_,
      fmt::format("squall could not reach {}{}: {}.", printable(dependency.upstream.address.text()),
                  lead ? " (" + sighting_.leads.followed[*lead].names.front() + ")" : "",
                  cause.empty() ? why : cause));
}

void Tap::conclude() {
  update();
  for (const auto& host : hosts_)
    if (std::ranges::none_of(sighting_.calls, [&](const Call& call) {
          return !call.lead && call.url.origin() == host.origin();
        }))
      sighting_.mute_hosts.push_back(host.address);
}

}  // namespace squall::survey
