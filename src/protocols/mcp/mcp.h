#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocols/codec.h"

// What an MCP message means, whichever transport carried it.
namespace squall::protocols {

extern const Api mcp_api;

// Names the request after the JSON-RPC message in its body: `call create_event`, `list tools`,
// `read URI`, `initialize`. Returns false, and changes nothing, where the body is no such message.
bool describe_rpc(Request& request);

// The id, as JSON. Returns nothing for a message that is not a response.
std::optional<std::string> response_id(std::string_view message);

// The response in a body that is one message or a stream of events; empty if there is none.
std::string response_in(std::string_view body);

// The reply's `body` is the tool's own text, without the envelope.
Reply describe_response(const Request& request, std::string_view response);
// The response with other text in place of the tool's.
std::string with_tool_text(std::string_view response, std::string_view text);

std::string rpc_refusal(const Refusal& refusal, const Rpc& rpc);
// A notification that says nothing.
std::string rpc_ping();
// The message as a server-sent event.
std::string rpc_event(std::string_view message);

std::unique_ptr<Codec> make_stdio_codec(Sink& sink);

}  // namespace squall::protocols
