#include "gateway/admin.h"

#include "base/error.h"
#include "base/json_fields.h"
#include "base/text.h"
#include "base/version.h"
#include "gateway/metrics.h"
#include "protocols/http/compression.h"
#include "tasks/canary.h"

namespace squall::gateway {
namespace {

using protocols::HttpReply;

constexpr Duration sampling = 2s;

HttpReply reply(int status, std::string_view type, std::string body) {
  return {status, "Content-Type: " + std::string(type) + "\r\nCache-Control: no-store\r\n",
          std::move(body)};
}

template <class Body>
HttpReply json_reply(int status, const Body& body) {
  return reply(status, "application/json", json::to_text(body) + "\n");
}

std::string_view path_of(const protocols::Head& request) {
  return request.target.substr(0, request.target.find('?'));
}

void require_method(const protocols::Head& request, std::string_view method) {
  if (request.method != method && !(method == "GET" && request.method == "HEAD"))
    throw Refused(405, "this route takes " + std::string(method));
}

Request request_by(const std::optional<std::string>& holder, std::string_view body) {
  auto request = trim(body).empty() ? Request{} : json::from_text<Request>(body, "the body");
  if (holder) request.by = *holder;
  if (trim(request.by).empty()) request.by = "an unnamed holder of the token";
  return request;
}

void refuse_unknown_keys(std::string_view body) {
  const auto known = json::write(json::from_text<Request>(body, "the body"));
  const auto given = json::parse(body);
  for (const auto& member : given.as_object())
    if (!known.as_object().contains(member.key()))
      throw UsageError("unknown key \"" + printable(shorten(member.key(), 100)) + "\"");
}

TaskIds ids_of(const Keys& asked) {
  if (asked.keys.size() > limits::asked_keys)
    throw Refused(400, "ask for at most " + counted(limits::asked_keys, "key") + " at once");
  TaskIds found;
  for (const auto& key : asked.keys) found.ids.push_back(tasks::live_task_id(key));
  return found;
}

void reporting_errors(const net::HttpServer::Respond& respond, const std::function<void()>& work) {
  try {
    work();
  } catch (const Refused& refused) {
    respond(json_reply(refused.status, Failure{refused.what()}));
  } catch (const Error& error) {
    respond(json_reply(error.code() == ExitCode::usage ? 400 : 500, Failure{error.what()}));
  } catch (const std::exception& error) {
    respond(json_reply(500, Failure{error.what()}));
  }
}

}  // namespace

Admin::Admin(net::Loop& loop, Listeners& listeners, Experiments& experiments, AdminAccess& access)
    : listeners_(listeners),
      experiments_(experiments),
      access_(access),
      timer_(loop, [this] { answer_waiting(); }) {}

net::HttpServer::Handlers Admin::handlers() {
  return {
      .handle =
          [this](const protocols::Head& request, std::string_view body, const Respond& respond) {
            reporting_errors(respond, [&] { route(request, body, respond); });
          },
      .admit = [this](const protocols::Head& request,
                      const auto& decide) { admit(request, decide); }};
}

// A request with an unknown token waits for one refresh of the token cache, since the token may be
// new. Every other request is decided at once.
void Admin::admit(const protocols::Head& request, const net::HttpServer::Decide& decide) {
  const bool has_room = waiting_.size() < limits::admin_connections;
  const auto decided = [=, this, raw = std::string(request.raw), since = monotonic_now()] {
    const auto head = protocols::parse_request(raw);
    if (has_room && access_.should_wait_for(bearer_of(head), since)) return false;
    std::optional<HttpReply> refusal;
    reporting_errors([&](const HttpReply& reply) { refusal = reply; },
                     [&] { access_.check(head); });
    if (refusal && refusal->status == 401)
      refusal->fields += "WWW-Authenticate: Bearer realm=\"squall\"\r\n";
    decide(refusal);
    return true;
  };
  if (decided()) return;
  waiting_.emplace_back(decided);
  timer_.after(5ms);
}

net::HttpServer::Handlers Admin::span_handlers() {
  return {[](const protocols::Head& request) -> std::optional<HttpReply> {
            if (path_of(request) == "/v1/traces") return std::nullopt;
            return json_reply(404, Failure{"this address takes only POST /v1/traces"});
          },
          [this](const protocols::Head& request, std::string_view body, const Respond& respond) {
            reporting_errors(respond, [&] { respond(take_spans(request, body)); });
          }};
}

void Admin::route(const protocols::Head& request, std::string_view body, const Respond& respond) {
  // Checked again, since the token may have expired while the body arrived.
  const auto holder = access_.check(request);
  const auto path = path_of(request);
  const auto parts = split(path, '/');
  const auto is = [&](std::string_view method, std::string_view pattern) {
    if (!glob_matches(pattern, path) || split(pattern, '/').size() != parts.size()) return false;
    require_method(request, method);
    return true;
  };
  if (is("GET", "/healthz"))
    return respond(reply(draining ? 503 : 200, "text/plain", draining ? "draining\n" : "ok\n"));
  if (is("GET", "/metrics"))
    return respond(reply(200, "text/plain; version=0.0.4; charset=utf-8",
                         metrics(listeners_, experiments_, last_reload_worked)));
  if (is("GET", "/v1/status")) {
    experiments_.advance();
    return respond(json_reply(200, State{std::string(version()), started_, draining,
                                         experiments_.armed(), experiments_.dependencies()}));
  }
  if (is("POST", "/v1/experiments/*/arm")) {
    // Unknown input is refused, so that a misspelt `dry_run` cannot arm the experiment.
    if (path != request.target)
      throw Refused(400, "this route takes no query; `dry_run` goes in the body");
    if (!trim(body).empty()) refuse_unknown_keys(body);
    return experiments_.list_replicas([this, name = percent_decode(parts[3]),
                                       asked = request_by(holder, body),
                                       respond](const fleet::ReplicaList& listed) {
      reporting_errors(respond, [&] { arm(name, asked, listed, respond); });
    });
  }
  if (is("POST", "/v1/experiments/*/halt") && !parts[3].empty())
    return respond(json_reply(
        200, Halted{experiments_.halt(percent_decode(parts[3]), request_by(holder, body).by)}));
  if (is("POST", "/v1/halt"))
    return respond(json_reply(200, Halted{experiments_.halt("", request_by(holder, body).by)}));
  if (is("GET", "/v1/runs/*")) return respond(run(std::string(parts[3])));
  if (is("POST", "/v1/task-ids"))
    return respond(json_reply(200, ids_of(json::from_text<Keys>(body, "the body"))));
  if (is("POST", "/v1/traces")) return respond(take_spans(request, body));
  throw Refused(404, "there is no such route");
}

void Admin::arm(const std::string& name, const Request& request, const fleet::ReplicaList& listed,
                const Respond& respond) {
  auto arming = experiments_.arm(name, request, listed);
  const bool samples = request.dry_run && !experiments_.plan().task.key.json.empty();
  if (samples) experiments_.sample_bodies(true);
  const auto until = monotonic_now() + (samples ? sampling : 0us);
  // The reply waits until the experiment can admit tasks.
  waiting_.emplace_back([=, this]() mutable {
    if (monotonic_now() < until || experiments_.is_starting(arming.run)) return false;
    if (samples) experiments_.sample_bodies(false);
    arming.dependencies = experiments_.dependencies();
    respond(json_reply(arming.run.empty() ? 200 : 201, arming));
    return true;
  });
  answer_waiting();
}

void Admin::answer_waiting() {
  // Answering one request may add another, and come back here.
  auto taken = std::exchange(waiting_, {});
  taken.remove_if([](const auto& answered) { return answered(); });
  waiting_.splice(waiting_.begin(), taken);
  if (!waiting_.empty()) timer_.after(5ms);
}

HttpReply Admin::run(const std::string& id) const {
  if (const auto* result = experiments_.result(id)) return reply(200, "application/json", *result);
  if (const auto state = experiments_.running(id)) return json_reply(202, *state);
  throw Refused(404,
                "the gateway does not know that run: it may have been restarted. `squall status` "
                "reads the ledger.");
}

HttpReply Admin::take_spans(const protocols::Head& request, std::string_view body) {
  require_method(request, "POST");
  const auto type = request.field("content-type");
  const bool is_json = contains_nocase(type, "application/json");
  if (!is_json && !contains_nocase(type, "protobuf"))
    throw Refused(415, "send application/x-protobuf or application/json");
  const auto content = protocols::decompress(request.field("content-encoding"), body);
  if (!content)
    throw Refused(400, "the body does not decompress, or then holds more than " +
                           std::to_string(limits::held_reply_bytes / limits::mib) + " MiB");
  const auto spans =
      is_json ? protocols::roots_in_json(*content) : protocols::roots_in_protobuf(*content);
  if (!spans)
    throw Refused(400, fmt::format("the body is not an {} export of traces",
                                   upper(protocols::span_listener_key)));
  experiments_.spans_ended(*spans);
  return is_json ? reply(200, "application/json", "{}") : reply(200, "application/x-protobuf", "");
}

}  // namespace squall::gateway
