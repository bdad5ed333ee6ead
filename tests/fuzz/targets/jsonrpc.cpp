// The parts: a request, its response or a discovery document, and a JSON pointer or a form.
#include "base/random.h"
#include "base/text.h"
#include "faults/corrupt.h"
#include "fuzz/targets.h"
#include "protocols/discovery.h"
#include "protocols/http/call.h"
#include "protocols/http/sse.h"
#include "protocols/json.h"
#include "protocols/mcp/mcp.h"

namespace squall::fuzz {
namespace {

void check_refusal(const protocols::Rpc& rpc, Random& random) {
  using Kind = protocols::Refusal::Kind;
  const auto kind = random.next() % 2 == 0 ? Kind::rpc_error : Kind::tool_error;
  const auto refusal = protocols::rpc_refusal({kind}, rpc);
  require(protocols::describe_response({}, refusal).failed, "a refusal reads as a failure");
  require(protocols::response_in(protocols::rpc_event(refusal)) == refusal,
          "an event holds its message");
  // A fraction may lose its last digit, and JSON-RPC advises against one.
  const auto id = protocols::parsed(rpc.id);
  if (id.is_string() || id.is_int64() || id.is_uint64())
    require(protocols::response_id(refusal) == rpc.id, "a refusal answers its request");
}

void check_response(const protocols::Request& request, std::string_view body) {
  const auto response = protocols::response_in(body);
  const auto reply = protocols::describe_response(request, response);
  if (reply.body.empty()) return;
  const auto changed = protocols::with_tool_text(response, R"({"other":"text"})");
  require(protocols::response_id(changed).has_value(), "a changed response is a response");
  require(protocols::describe_response(request, changed).body == R"({"other":"text"})",
          "a tool says what it was told to");
}

void check_discovery(std::string_view document, std::string_view form) {
  static const protocols::Relocation relocation{{{"http://localhost:1", "http://127.0.0.1:2"}},
                                                true};
  if (const auto moved = protocols::relocated_document(document, relocation)) {
    require(is_json(*moved) && contains(*moved, "127.0.0.1:2"), "a moved document names squall");
    require(!protocols::relocated_document(*moved, relocation), "one move is enough");
  }
  if (const auto moved = protocols::relocated_head(form, relocation))
    require(std::ranges::count(*moved, '\n') == std::ranges::count(form, '\n'),
            "a moved head gains no line");
  if (const auto real = protocols::with_real_resource(form, relocation))
    require(contains(*real, "localhost%3A1"), "a form names the real resource");
}

void check_key(std::string_view document, std::string_view pointer, Random& random) {
  const auto key = protocols::json_key(document, pointer);
  const auto early =
      protocols::json_key(document.substr(0, random.next() % (document.size() + 1)), pointer);
  require(early.empty() || early == key, "the start of a body gives the whole key, or none");
}

void check_mutation(std::string_view text, std::string_view pointer, Random& random) {
  using plan::Mutation;
  plan::Corrupt fault;
  if (pointer.starts_with('/')) fault.field = fault.version_field = pointer;
  const auto mutation = static_cast<Mutation>(random.next() % 10);
  const auto changed = faults::mutate(text, mutation, fault);
  require(changed != text, "a mutation changes something");
  const auto before = protocols::parsed(text);
  if (!changed || !before.is_structured()) return;
  if (mutation == Mutation::truncated_json) require(!is_json(*changed), "cut JSON is no JSON");
  if (mutation == Mutation::wrong_schema_version || mutation == Mutation::missing_field ||
      mutation == Mutation::wrong_type || mutation == Mutation::nul ||
      mutation == Mutation::odd_unicode)
    require(is_json(*changed) && protocols::parsed(*changed) != before, "only one thing is wrong");
}

}  // namespace

void jsonrpc(std::string_view input) {
  Random random(mix(0, input));
  protocols::Request request{.verb = "POST", .body = std::string(part(input, 0))};
  if (protocols::describe_rpc(request))
    check_refusal(request.rpc, random);
  else
    require(request.verb == "POST" && request.body == part(input, 0), "other bodies are left be");
  check_response(request, part(input, 1));
  check_discovery(part(input, 1), part(input, 2));
  check_key(part(input, 0), part(input, 2), random);
  check_mutation(part(input, 0), part(input, 2), random);
}

}  // namespace squall::fuzz
