#include "protocols/mcp/mcp.h"

#include <algorithm>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/http/call.h"
#include "protocols/http/outcome.h"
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
                       at(tool, "/annotations/idempotentHint") == true,
                       at(tool, "/annotations/readOnlyHint") == false ||
                           at(tool, "/annotations/destructiveHint") == true});
  return tools;
}

// Where a tool's, or a resource's, first text is in a result; empty if it has none.
std::string text_pointer(const bj::value& result) {
  for (const std::string list : {"/content", "/contents"})
    for (std::size_t i = 0; i < items_at(result, list).size(); ++i)
      if (auto pointer = list + "/" + std::to_string(i) + "/text"; at(result, pointer).is_string())
        return pointer;
  return "";
}

// Where `structuredContent` repeats the text, as it is or parsed: in the whole of it, or in the one
// member in which servers wrap what is not an object. Empty if it does not.
std::string copy_pointer(const bj::value& result, const std::string& text) {
  const auto as_json = parsed(text);
  for (const auto* pointer :
       {"/structuredContent", "/structuredContent/result", "/structuredContent/content"})
    if (const auto& copy = at(result, pointer);
        !copy.is_null() && (copy == as_json || (copy.is_string() && copy.get_string() == text)))
      return pointer;
  return "";
}

// Where the tool's data is: in its text, unless that is prose beside structured content.
std::string data_pointer(const bj::value& result) {
  auto pointer = text_pointer(result);
  if (pointer.empty()) return "/structuredContent";
  const auto text = text_at(result, pointer);
  const bool is_prose = !at(result, "/structuredContent").is_null() &&
                        !parsed(text).is_structured() && copy_pointer(result, text).empty();
  return is_prose ? "/structuredContent" : pointer;
}

std::string task_reply_key(const bj::value& task) { return "task " + text_at(task, "/taskId"); }

// The SDKs turn any exception of a tool into `isError`, also one that is thrown after the work.
// They use these words when they turn a call away themselves.
Reply describe_tool_error(const bj::value& result) {
  static const Regex turned_away(
      R"(^(MCP error -32602: )?(Input validation error|Invalid arguments for tool|Unknown tool|)"
      R"(Tool \S+ (not found|disabled))|^Error executing tool \S+: \d+ validation errors? for \w+Arguments)");
  const bool refused = turned_away.found_in(text_at(result, "/content/0/text"));
  return {.result = refused ? Reply::Result::refused : Reply::Result::unknown,
          .failed = true,
          .detail = "isError"};
}

// Of a JSON-RPC response, or of a finished task, which holds the same two members.
Reply describe_result(const Request& request, const bj::value& response) {
  using Result = Reply::Result;
  Reply reply;
  if (const auto& error = at(response, "/error"); !error.is_null()) {
    read_rpc_error(error, reply);
    return reply;
  }
  const auto& result = at(response, "/result");
  if (result.is_null()) return {.result = Result::unknown};
  if (at(result, "/isError") == true) return describe_tool_error(result);
  // The work is done, if at all, when the client asks again with the input.
  if (at(result, "/resultType") == "input_required") return {.result = Result::refused};
  // The handle of work that goes on in the background, as newer and older servers write it.
  if (at(result, "/resultType") == "task")
    return {.result = Result::unknown, .reply_key = task_reply_key(result)};
  if (at(result, "/task").is_object() && at(result, "/content").is_null())
    return {.result = Result::unknown, .reply_key = task_reply_key(at(result, "/task"))};
  const auto& data = at(result, data_pointer(result));
  reply.body = data.is_string() || data.is_null() ? text_at(data) : bj::serialize(data);
  find_secrets_in_body(reply.body, reply.secrets);
  if (auto id = made_id(reply.body); !id.empty()) reply.ids.push_back(std::move(id));
  if (request.verb != "call") {
    if (request.verb == "list" && request.path == "tools") reply.tools = tools_in(result);
    return reply;
  }
  // A tool that catches its own exception may answer `{"success": false}` after the work.
  read_plain_outcome(parsed(reply.body), request, reply);
  if (reply.failed) reply.result = Result::unknown;
  return reply;
}

// The reply to a question about a background task says, once that has ended, what became of the
// call that started it. The question itself has not failed.
Reply describe_task(const Request& request, const bj::value& response) {
  const Request call{.verb = "call", .write = true};
  const auto& task = at(response, "/result");
  const auto status = text_at(task, "/status");
  if (task.is_null()) return describe_result(call, response);
  Reply reply;
  if (request.verb == "result")
    reply = describe_result(call, response);
  else if (status != "completed" && status != "failed")
    return reply;
  else if (!at(task, "/result").is_null() || !at(task, "/error").is_null() || status == "failed")
    reply = describe_result(call, task);
  reply.failed = false;
  reply.settles = request.rpc.asks_about;
  return reply;
}

}  // namespace

bool describe_rpc(Request& request) {
  const auto message = parsed(request.body);
  if (std::ranges::any_of(items_at(message, ""),
                          [](const auto& one) { return at(one, "/method") == "tools/call"; }))
    request.unseen = {
        "the agent called tools in a JSON-RPC batch, which squall does not take apart",
        "Send one message at a time, as MCP has required since version 2025-06-18."};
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
  if (method == "tasks/get" || method == "tasks/result" || method == "tasks/cancel")
    request.rpc.asks_about = task_reply_key(params);
  request.housekeeping =
      request.rpc.id.empty() ||
      (method != "tools/call" && method != "resources/read" && method != "prompts/get");
  // The message's id and progress token are new in each attempt at one call.
  request.body = at(params, "/arguments").is_null() ? "" : bj::serialize(at(params, "/arguments"));
  find_secrets_in_body(request.body, request.secrets);
  request.failure_members = failure_members_in(request.body);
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
    if (auto data = whole_event_data(event); response_id(data)) return data;
  return "";
}

Reply describe_response(const Request& request, std::string_view response) {
  const auto value = parsed(response);
  return request.rpc.asks_about.empty() ? describe_result(request, value)
                                        : describe_task(request, value);
}

// A client insists on `structuredContent` where the tool has an output schema, so it stays. It
// keeps its value where it cannot hold the new text, which is then in the content alone.
std::string with_tool_text(std::string_view response, std::string_view text) {
  auto value = parsed(response);
  auto& result = as_object(value)["result"];
  const auto set = [&](const std::string& pointer, const bj::value& to) {
    bj::error_code error;
    if (auto* place = result.find_pointer(pointer, error); place != nullptr && !pointer.empty())
      *place = to;
  };
  const auto in_content = text_pointer(result);
  const bool from_content = data_pointer(result) == in_content;
  const auto copy =
      from_content ? copy_pointer(result, text_at(result, in_content)) : "/structuredContent";
  const auto data = parsed(text);
  if (at(result, copy).is_string() || (data.is_null() && in_content.empty()))
    set(copy, bj::string(text));
  else if (!data.is_null())
    set(copy, data);
  if (from_content || data.is_null()) set(in_content, bj::string(text));
  return bj::serialize(value);
}

std::string rpc_refusal(const Refusal& refusal, const Rpc& rpc) {
  bj::object response{{"jsonrpc", "2.0"}, {"id", parsed(rpc.id)}};
  const bool given = refusal.kind == Refusal::Kind::given && refusal.status / 100 == 2;
  // What is given is a whole response, or else the tool's own text.
  if (given && response_id(refusal.given.body)) {
    const auto whole = parsed(refusal.given.body);
    for (const auto& [name, value] : whole.get_object()) response.emplace(name, value);
  } else if (given || refusal.kind == Refusal::Kind::tool_error) {
    const std::string text =
        given ? refusal.given.body : "The tool failed: the service behind it is unavailable.";
    bj::object result{{"content", bj::array(1, bj::object{{"type", "text"}, {"text", text}})},
                      {"isError", !given}};
    if (auto data = parsed(text); data.is_object()) result["structuredContent"] = std::move(data);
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
