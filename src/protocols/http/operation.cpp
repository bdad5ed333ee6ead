#include "protocols/http/operation.h"

#include <algorithm>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/aws/aws.h"
#include "protocols/graphql/graphql.h"
#include "protocols/http/call.h"
#include "protocols/json.h"

namespace squall::protocols {
namespace {

// A message's id is new in each attempt at one call.
bool find_rpc_method(Request& request) {
  if (!contains(request.body, "\"jsonrpc\"")) return false;
  auto body = parsed(request.body);
  // Only the start of a long body is seen.
  if (body.is_null() && json_key(request.body, "/jsonrpc") == "2.0")
    request.operation = operation_name(json_key(request.body, "/method"));
  auto messages = body.is_array() ? std::move(body.get_array()) : bj::array(1, body);
  std::vector<std::string> methods;
  for (auto& message : messages) {
    auto method = operation_name(text_at(message, "/method"));
    if (at(message, "/jsonrpc").is_null() || method.empty()) return !request.operation.empty();
    if (methods.size() < limits::named_operations) methods.push_back(std::move(method));
    message.get_object().erase("id");
  }
  if (methods.empty()) return false;
  request.operation = join(methods, ",");
  request.payload = messages.size() == 1 ? bj::serialize(messages[0]) : bj::serialize(messages);
  return true;
}

struct ReadingApi {
  Regex identity;  // of the host, or of a header's name
  Regex paths;
};

}  // namespace

std::string operation_name(std::string_view text) {
  static const Regex name(R"(^[A-Za-z_$][\w$./:-]*$)");
  return text.size() <= limits::name_bytes && name.found_in(text) ? std::string(text) : "";
}

void find_operation(const Head& head, Request& request) {
  if (const auto type = lower(head.field("content-type"));
      type.starts_with("application/grpc") && !contains(type, "-text"))
    request.dialect = Dialect::status_trailer;
  else if (aws::describe_operation(head, request))
    request.dialect = Dialect::aws;
  else if (request.verb == "POST" && find_rpc_method(request))
    request.dialect = Dialect::json_rpc;
  else if (describe_graphql(path_of(head), request))
    request.dialect = Dialect::graph_query;
}

bool is_documented_read(const Head& head, const Request& request) {
  const auto host = [](const std::string& names) { return Regex(R"((^|\.)()" + names + ")$"); };
  constexpr auto search_engine =
      "/_(search|msearch|count|mget|field_caps|validate/query|search/(scroll|template))$";
  static const std::vector<ReadingApi> by_host{
      {host(R"(slack\.com)"),
       Regex(R"(^/api/(auth\.test|search\.\w+|[\w.]+\.(history|replies|members|info|list|get|)"
             R"(lookupByEmail|getPermalink|getPresence))$)")},
      {host(R"(found\.io|elastic-cloud\.com|elastic\.cloud|(es|aoss)\.amazonaws\.com)"),
       Regex(search_engine)},
      {host(R"(pinecone\.io)"), Regex("/(query|search|describe_index_stats|embed|rerank)$")},
      {host(R"(qdrant\.io)"),
       Regex("/points/(search|query|scroll|recommend|discover|count)(/batch|/groups)?$")},
      {host(R"(trychroma\.com)"), Regex("/collections/[^/]+/(query|get|search)$")},
      {host(R"(zillizcloud\.com)"), Regex("/entities/(search|query|get|hybrid_search)$")},
      {host(R"(search\.windows\.net)"), Regex(R"(/docs/search(\.post\.search)?$)")},
      {host(R"(algolia\.net|algolianet\.com)"), Regex("/indexes/[^/]+/(query|queries|browse)$")},
      {host(R"(api\.tavily\.com|api\.exa\.ai|google\.serper\.dev|api\.perplexity\.ai)"),
       Regex("^/(search|extract|contents|findSimilar|news)$")},
      {host(R"(api\.cohere\.(com|ai)|api\.voyageai\.com|api\.jina\.ai)"),
       Regex("/(embed|embeddings|rerank)$")},
      {host(R"(api\.notion\.com)"), Regex("^/v1/(search|(databases|data_sources)/[^/]+/query)$")},
      {host(R"(api\.hubapi\.com)"), Regex("^/crm/.*/(search|batch/read)$")},
      {host(R"(atlassian\.net)"), Regex(R"(^/rest/api/\d/search(/jql)?$)")},
      {host(R"(googleapis\.com)"), Regex("^/calendar/v3/freeBusy$|:(runQuery|batchGet)$")},
  };
  // Of a header's whole line, in small letters. An export of telemetry is none of a task's work.
  static const std::vector<ReadingApi> by_header{
      {Regex(R"(^x-elastic-client-meta:|vnd\.elasticsearch|^user-agent: opensearch-)"),
       Regex(search_engine)},
      {Regex("^x-pinecone-api-version:"), Regex("/(query|search|describe_index_stats)$")},
      {Regex("^user-agent: (qdrant-|python-client/)"),
       Regex("^/collections/[^/]+/points/(search|query|scroll|count)(/batch|/groups)?$")},
      {Regex("^user-agent: otel[- ]otlp[- ]exporter"),
       Regex(R"(/v1/(traces|metrics|logs)$|^/opentelemetry\.proto\.collector\.)")},
  };
  if (request.verb != "POST") return false;
  const auto path = path_of(head);
  const auto is_at_host = [&](const ReadingApi& api) {
    return api.identity.found_in(lower(request.host)) && api.paths.found_in(path);
  };
  const auto has_header = [&](const ReadingApi& api) {
    return api.paths.found_in(path) && std::ranges::any_of(head.fields, [&](const Field& field) {
             return api.identity.found_in(lower(field.name) + ": " + lower(field.value));
           });
  };
  return std::ranges::any_of(by_host, is_at_host) || std::ranges::any_of(by_header, has_header);
}

}  // namespace squall::protocols
