#include "protocols/mcp/mcp.h"

#include "base/limits.h"
#include "base/text.h"
#include "protocols/http/call.h"
#include "protocols/http/sse.h"
#include "protocols/json.h"
#include "protocols/refusal.h"
#include "protocols/secrets.h"

namespace squall::protocols {
namespace {

constexpr int internal_error = -32603;

void describe_tool_call(const bj::value& params, Request& request) {
  request.verb = "call";
  request.path = text_at(params, "/name");
  request.write = true;
  for (const auto* place : {"/arguments", "/_meta"})
    if (const auto* members = at(params, place).if_object())
      for (const auto& [name, value] : *members)
        if (contains_nocase(name, "idempotency") && !text_at(value).empty())
          request.repeat_key = request.path + " " + text_at(value);
}

std::vector<Tool> tools_in(const bj::value& result) {
  std::vector<Tool> tools;
  for (const auto& tool : items_at(result, "/tools"))
    if (tools.size() < limits::listed_tools)
      tools.push_back({text_at(tool, "/name"), at(tool, "/annotations/readOnlyHint") == true,
                       at(tool, "/annotations/idempotentHint") == true});
  return tools;
}

// Where a tool's, or a resource's, first text is.
std::string text_pointer(const bj::value& response) {
  for (const std::string list : {"/result/content", "/result/contents"})
    for (std::size_t i = 0; i < items_at(response, list).size(); ++i)
      if (auto pointer = list + "/" + std::to_string(i) + "/text";
          at(response, pointer).is_string())
        return pointer;
  return "/result/structuredContent";
}

}  // namespace

bool describe_rpc(Request& request) {
  const auto message = parsed(request.body);
  if (at(message, "/jsonrpc") != "2.0") return false;
  const auto method = text_at(message, "/method");
  const auto& params = at(message, "/params");
  const auto& meta = at(params, "/_meta");
  request.api = &mcp_api;
  request.rpc.modern = !at(meta, "/io.modelcontextprotocol~1protocolVersion").is_null();
  if (const auto& id = at(message, "/id"); !id.is_null() && !method.empty())
    request.rpc.id = bj::serialize(id);
  if (method == "notifications/cancelled")
    request.rpc.cancels = bj::serialize(at(params, "/requestId"));
  request.key = trace_id(text_at(meta, "/traceparent"));

  // "tools/list" is `list tools`.
  const auto slash = method.rfind('/');
  request.verb = method.empty() ? "respond" : method.substr(slash + 1);
  request.path = slash == npos ? "" : method.substr(0, slash);
  request.write = false;
  if (method == "tools/call") describe_tool_call(params, request);
  if (method == "resources/read") request.path = text_at(params, "/uri");
  if (method == "prompts/get") request.path = text_at(params, "/name");
  request.housekeeping =
      request.rpc.id.empty() ||
      (method != "tools/call" && method != "resources/read" && method != "prompts/get");
  // The message's id and progress token are new in each attempt at one call.
  request.body = at(params, "/arguments").is_null() ? "" : bj::serialize(at(params, "/arguments"));
  find_secrets_in_body(request.body, request.secrets);
  if (!meta.is_null()) request.fields += bj::serialize(meta);
  return true;
}

std::optional<std::string> response_id(std::string_view message) {
  const auto value = parsed(message);
  const auto* members = value.if_object();
  if (members == nullptr || (!members->contains("result") && !members->contains("error")))
    return std::nullopt;
  return bj::serialize(at(value, "/id"));
}

std::string response_in(std::string_view body) {
  if (trim(body).starts_with('{')) return response_id(body) ? std::string(body) : "";
  for (const auto& event : EventSplitter().feed(body))
    if (const auto data = event_data(event); response_id(data)) return std::string(data);
  return "";
}

Reply describe_response(const Request& request, std::string_view response) {
  using Result = Reply::Result;
  const auto value = parsed(response);
  if (const auto& error = at(value, "/error"); !error.is_null())
    return {.result = at(error, "/code") == internal_error ? Result::unknown : Result::refused,
            .failed = true,
            .detail = at(error, "/code").is_int64() ? "error " + text_at(error, "/code") : "error"};
  const auto& result = at(value, "/result");
  if (at(result, "/isError") == true)
    return {.result = Result::refused, .failed = true, .detail = "isError"};
  // The work is done, if at all, when the client asks again with the input.
  if (at(result, "/resultType") == "input_required") return {.result = Result::refused};
  // No response, or the handle of work that goes on in the background.
  if (result.is_null() || (at(result, "/task").is_object() && at(result, "/content").is_null()))
    return {.result = Result::unknown};
  const auto& text = at(value, text_pointer(value));
  Reply reply{.body = text.is_structured() ? bj::serialize(text) : text_at(text)};
  find_secrets_in_body(reply.body, reply.secrets);
  if (auto id = made_id(reply.body); !id.empty()) reply.ids.push_back(std::move(id));
  if (request.verb == "list" && request.path == "tools") reply.tools = tools_in(result);
  return reply;
}

std::string with_tool_text(std::string_view response, std::string_view text) {
  auto value = parsed(response);
  bj::error_code error;
  if (auto* place = value.find_pointer(text_pointer(value), error);
      place != nullptr && place->is_string())
    *place = text;
  // The same data, for clients that take it parsed; it cannot hold what is not JSON.
  if (auto& result = as_object(as_object(value)["result"]); result.contains("structuredContent")) {
    if (auto data = parsed(text); data.is_object())
      result["structuredContent"] = std::move(data);
    else
      result.erase("structuredContent");
  }
  return bj::serialize(value);
}

std::string rpc_refusal(const Refusal& refusal, const Rpc& rpc) {
  bj::object response{{"jsonrpc", "2.0"}, {"id", parsed(rpc.id)}};
  if (refusal.kind == Refusal::Kind::tool_error) {
    const bj::object text{{"type", "text"},
                          {"text", "The tool failed: the service behind it is unavailable."}};
    bj::object result{{"content", bj::array(1, text)}, {"isError", true}};
    if (rpc.modern) result["resultType"] = "complete";
    response["result"] = std::move(result);
  } else if (refusal.kind == Refusal::Kind::dead_session) {
    response["id"] = nullptr;
    response["error"] = bj::object{{"code", -32001}, {"message", "Session not found"}};
  } else {
    const bool clients_fault = refusal.status / 100 == 4;
    response["error"] =
        bj::object{{"code", clients_fault ? -32000 : internal_error},
                   {"message", clients_fault ? reason_of(refusal.status) : "Internal error"}};
  }
  return bj::serialize(response);
}

std::string rpc_ping() {
  return R"({"jsonrpc":"2.0","method":"notifications/message","params":{"level":"debug","data":"ping"}})";
}

std::string rpc_event(std::string_view message) {
  return "event: message\ndata: " + replace_all(replace_all(message, "\n", " "), "\r", " ") +
         "\n\n";
}

}  // namespace squall::protocols
