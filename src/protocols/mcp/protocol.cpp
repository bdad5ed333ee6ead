#include "base/text.h"
#include "protocols/api.h"
#include "protocols/http/call.h"
#include "protocols/mcp/mcp.h"
#include "protocols/oauth/oauth.h"
#include "protocols/response_stream.h"

namespace squall::protocols {
namespace {

// A GET opens the server's own stream or reads its metadata, and a DELETE ends the session.
void describe_mcp_request(const Head& head, Request& request) {
  request.rpc.session = head.field("mcp-session-id");
  if (request.verb != "POST") {
    request.api = &mcp_api;
    request.housekeeping = true;
    request.rpc.carries_replies =
        request.verb == "GET" &&
        (request.rpc.session.empty() || !head.field("last-event-id").empty()) &&
        contains(head.field("accept"), "text/event-stream");
  } else if (!request.grant) {
    request.opaque = !describe_rpc(request);
    // On the older HTTP+SSE transport the URL names the session, whose stream brings the response.
    if (!request.rpc.id.empty() && request.rpc.session.empty())
      request.rpc.reply_key = ResponseStream::key_of(request.query, request.rpc.id);
  }
}

void describe_mcp_reply(const Head& head, const Request& request, Reply& reply) {
  if (request.rpc.id.empty() || head.status / 100 != 2)
    return describe_plain_reply(head, request, reply);
  const auto message = response_in(reply.body);
  auto response = describe_response(request, message);
  // A server may end the stream early, and have the client fetch the rest with a GET.
  if (message.empty() && reply.streamed)
    response.reply_key = ResponseStream::key_in_session(request.rpc.session, request.rpc.id);
  response.status = reply.status;
  if (head.status == 202) response.reply_key = request.rpc.reply_key;
  response.retry_after = reply.retry_after;
  response.streamed = reply.streamed;
  reply = std::move(response);
}

HttpReply mcp_refusal(const Refusal& refusal, const Request& request) {
  if (auto reply = credential_refusal(refusal)) return std::move(*reply);
  return is_rpc(request.api) ? json_refusal(refusal, rpc_refusal(refusal, request.rpc))
                             : plain_refusal(refusal, request);
}

// Other APIs use JSON-RPC too, so the method must be one of MCP's.
bool looks_like_mcp(const Head& head, const Request& request) {
  if (!head.field("mcp-session-id").empty() || !head.field("mcp-protocol-version").empty())
    return true;
  return !request.rpc.id.empty() &&
         (request.verb == "initialize" || request.write || request.path == "tools");
}

EventKind mcp_event_kind(const bj::value& data) {
  const auto* members = data.if_object();
  const bool responds =
      members != nullptr && (members->contains("result") || members->contains("error"));
  return responds ? EventKind::last : EventKind::framing;
}

std::string mcp_error_event(const Request& request) {
  return rpc_event(rpc_refusal({}, request.rpc));
}

}  // namespace

const Api mcp_api{.kind = mcp_event_kind,
                  .error = mcp_error_event,
                  .response_in = response_in,
                  .with_text = with_tool_text,
                  .as_event = rpc_event};

extern constinit const Protocol mcp_protocol = with_http_traits({
    .name = "mcp",
    .description = "An MCP server, over HTTP or stdio.",
    .over_stdio = true,
    .earlier_replies = true,
    .event_streams = true,
    .serves_tools = true,
    .names_issuer = true,
    .make_codec = make_stdio_codec,
    .describe_request = describe_mcp_request,
    .describe_reply = describe_mcp_reply,
    .refuse = mcp_refusal,
    .recognizes = looks_like_mcp,
    .variable_hint = "mcp",
});

}  // namespace squall::protocols
