#include "init/calls.h"

#include <algorithm>

#include "base/text.h"
#include "infer/purpose.h"
#include "protocols/graphql/graphql.h"
#include "protocols/http/head.h"
#include "protocols/models/model.h"

namespace squall::init {
namespace {

// Other APIs use JSON-RPC, too.
bool speaks_mcp(const protocols::Request& request, const protocols::Head& head) {
  if (!head.field("mcp-session-id").empty() || !head.field("mcp-protocol-version").empty())
    return true;
  return !request.rpc.id.empty() &&
         (request.verb == "initialize" || request.write || request.path == "tools");
}

// A chat tool has a /messages too, and a survey tool its /responses.
plan::Protocol http_protocol(const protocols::Request& request, const protocols::Head& head,
                             std::string_view path) {
  using plan::Protocol;
  static const Regex of_oauth(R"((?i)/\.well-known/|/(introspect(ion)?|jwks(\.json)?)$)");
  if (request.grant || of_oauth.found_in(path)) return Protocol::oauth;
  if (speaks_mcp(request, head)) return Protocol::mcp;
  const bool names_model = contains(request.body, "\"model\"");
  switch (protocols::model_api(head.method, path)) {
    case protocols::Api::chat: return Protocol::openai;
    case protocols::Api::gemini: return Protocol::gemini;
    case protocols::Api::responses: return names_model ? Protocol::openai : Protocol::http;
    case protocols::Api::messages:
      return !head.field("anthropic-version").empty() || contains(request.body, "anthropic_version")
                 ? Protocol::anthropic
                 : Protocol::http;
    default: break;
  }
  const bool embeds = path.ends_with("/embeddings") || path.ends_with("/completions");
  return embeds && names_model ? Protocol::openai : Protocol::http;
}

}  // namespace

ObservedCall call_of(const Url& upstream, const protocols::Request& request,
                     const protocols::Head* head) {
  ObservedCall call{.url = {.scheme = upstream.scheme, .address = upstream.address},
                    .verb = request.verb,
                    .path = request.path,
                    .write = request.write && !request.housekeeping,
                    .credential = !request.credential.empty()};
  if (head == nullptr) {
    call.protocol =
        upstream.scheme.starts_with("amqp") ? plan::Protocol::amqp : plan::Protocol::redis;
    if (!request.queue) return call;
    using Kind = protocols::QueueCommand::Kind;
    const auto kind = request.queue->kind;
    call.write = call.pushes = kind == Kind::push;
    call.gives_up = kind == Kind::reject || kind == Kind::failed ||
                    (call.pushes && infer::is_failure_queue(call.path));
    const bool early = std::ranges::any_of(
        request.queue->messages, [](const auto& message) { return message.carrier->acks_early; });
    call.settles = (kind == Kind::ack && !early) || kind == Kind::succeeded || call.gives_up;
    return call;
  }
  call.url.path = head->target.substr(0, head->target.find('?'));
  call.protocol = http_protocol(request, *head, call.url.path);
  if (call.protocol == plan::Protocol::mcp) return call;
  call.verb = upper(head->method);
  call.path = call.url.path;
  call.write = call.protocol == plan::Protocol::http && !protocols::is_safe_method(call.verb);
  if (!call.write) return call;
  const auto operation = protocols::graphql_operation(call.verb, call.path, request.body);
  call.write = operation != protocols::Operation::query;
  if (operation == protocols::Operation::mutation) call.verb = plan::mutation_verb;
  return call;
}

bool is_chatter(const ObservedCall& call) {
  static const Regex bookkeeping("^(P?EXPIRE(AT)?|EVAL(SHA)?|P?(UN)?SUBSCRIBE)$");
  return infer::is_housekeeping(call.path) || bookkeeping.found_in(call.verb);
}

bool notes_status(const ObservedCall& call, const std::vector<ObservedCall>& all) {
  const auto sets_it = [&](const ObservedCall& other) {
    return other.in_task && other.path == call.path && other.url.address == call.url.address &&
           (plan::sets_a_key(other.verb) || other.verb == "PUT");
  };
  if (!sets_it(call)) return call.protocol == plan::Protocol::http && infer::is_log(call.path);
  return std::ranges::count_if(all, sets_it) > 1 ||
         (call.protocol == plan::Protocol::redis && infer::is_status_key(call.path));
}

bool is_named_like_a_read(const ObservedCall& call) {
  return !plan::is_broker(call.protocol) && call.verb != plan::mutation_verb &&
         infer::is_lookup(call.path);
}

}  // namespace squall::init
