#include <fmt/core.h>

#include "base/regex.h"
#include "base/text.h"
#include "protocols/a2a/a2a.h"
#include "protocols/api.h"
#include "protocols/http/call.h"
#include "protocols/http/outcome.h"
#include "protocols/oauth/oauth.h"

namespace squall::protocols {
namespace a2a {
namespace {

// A JSON-RPC method, or else the end of a path.
bool sends_message(const Request& request) {
  static const Regex method("^(message/(send|stream)|Send(Streaming)?Message)$");
  static const Regex path("/message:(send|stream)$");
  return method.found_in(request.operation) ||
         (request.verb == "POST" && path.found_in(request.path));
}

bool asks_about_task(const Request& request) {
  static const Regex method("^(tasks/(get|resubscribe)|GetTask|SubscribeToTask)$");
  static const Regex path("/tasks/[^/:]+(:subscribe)?$");
  return method.found_in(request.operation) || path.found_in(request.path);
}

bool only_reads(const Request& request) {
  static const Regex method(
      R"(^((Get|List)\w+|tasks/(list|pushNotificationConfig/(get|list))|agent/get\w+)$)");
  return asks_about_task(request) || method.found_in(request.operation);
}

std::string error_body(const Request& request, int status) {
  const auto message = reason_of(status);
  if (request.rpc.echo.empty())
    return fmt::format(R"({{"error":{{"code":{},"message":"{}"}}}})", status, message);
  return fmt::format(R"({{"jsonrpc":"2.0","id":{},"error":{{"code":-32603,"message":"{}"}}}})",
                     request.rpc.echo, message);
}

std::string error_event(const Request& request) {
  return "event: error\ndata: " + error_body(request, 500) + "\n\n";
}

bj::value assemble(std::span<const bj::value> events) {
  return bj::array(events.begin(), events.end());
}

std::optional<ModelAnswer> read_answer(const bj::value& whole) {
  return ModelAnswer{.text =
                         task_of(whole.is_array() ? whole.get_array() : bj::array(1, whole)).text};
}

const Api api{.kind = kind_of_event,
              .error = error_event,
              .outcome_is_last = true,
              .read = read_answer,
              .assemble = assemble};

void describe_call(const Head& head, Request& request) {
  describe_plain_request(head, request);
  if (only_reads(request) && request.verb == "POST") request.write = false;
  if (!sends_message(request) && !asks_about_task(request)) return;
  request.api = &api;
  auto body = parsed(request.body);
  if (!body.is_object()) return;
  if (request.dialect == Dialect::json_rpc) request.rpc.echo = bj::serialize(at(body, "/id"));
  // Most clients make these anew for each attempt.
  body.get_object().erase("id");
  bj::error_code missing;
  for (const auto* place : {"/params/message", "/message"})
    if (auto* message = body.find_pointer(place, missing);
        message != nullptr && message->is_object())
      message->get_object().erase("messageId");
  request.payload = bj::serialize(body);
}

// Any error but these may have come after the work: an unknown task, and what is not supported.
void read_error(const bj::value& error, Reply& reply) {
  static const Regex before_the_work("^-3200[134589]$");
  read_rpc_error(error, reply);
  if (before_the_work.found_in(text_at(error, "/code"))) reply.result = Reply::Result::refused;
}

// A task that is paused has its work done, if at all, when the client sends what it asks for.
Reply::Result result_of(RemoteTask::State state) {
  using State = RemoteTask::State;
  if (state == State::completed) return Reply::Result::done;
  return state == State::paused || state == State::rejected ? Reply::Result::refused
                                                            : Reply::Result::unknown;
}

void describe_answer(const Head& head, const Request& request, Reply& reply) {
  using State = RemoteTask::State;
  if (request.api == nullptr || head.status / 100 != 2)
    return describe_plain_reply(head, request, reply);
  const auto documents = documents_in(reply.body);
  const auto task = task_of(documents);
  const bool goes_on = task.state == State::running || task.state == State::unstated;
  reply.result = result_of(task.state);
  reply.payload =
      bj::serialize(bj::object{{"id", task.id}, {"state", task.state_name}, {"text", task.text}});
  if (!task.id.empty()) reply.ids.push_back(task.id);
  if (request.write) {
    if (goes_on) reply.reply_key = task.id;
    reply.failed = task.state == State::failed || task.state == State::rejected;
    if (reply.failed) reply.detail = "task " + task.state_name;
  } else if (!goes_on) {
    // The question has not failed, whatever it shows of the call that started the task.
    reply.settles = task.id;
    reply.resumed = task.state == State::completed;
  }
  if (documents.empty() || at(documents.back(), "/error").is_null()) return;
  read_error(at(documents.back(), "/error"), reply);
  if (documents.size() > 1) reply.result = Reply::Result::unknown;
}

HttpReply refuse(const Refusal& refusal, const Request& request) {
  if (auto reply = credential_refusal(refusal)) return std::move(*reply);
  return json_refusal(refusal, error_body(request, refusal.status));
}

// The request has been read as MCP, which takes "message/send" for the verb `send`.
bool recognizes(const Head& head, const Request& request) {
  const auto path = path_of(head);
  return is_agent_card(path) || !head.field("a2a-version").empty() ||
         path.ends_with("/message:send") || path.ends_with("/message:stream") ||
         (request.path == "message" && (request.verb == "send" || request.verb == "stream"));
}

}  // namespace
}  // namespace a2a

extern constinit const Protocol a2a_protocol = with_http_traits({
    .name = "a2a",
    .description = "Another agent, called over A2A.",
    .event_streams = true,
    .remote_agent = true,
    .describe_request = a2a::describe_call,
    .describe_reply = a2a::describe_answer,
    .refuse = a2a::refuse,
    .recognizes = a2a::recognizes,
});

}  // namespace squall::protocols
