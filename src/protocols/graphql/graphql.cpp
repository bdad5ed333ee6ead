#include "protocols/graphql/graphql.h"

#include <algorithm>
#include <optional>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/http/call.h"
#include "protocols/http/operation.h"
#include "protocols/http/outcome.h"
#include "protocols/json.h"

namespace squall::protocols {
namespace graphql {
namespace {

struct Definition {
  std::string_view keyword;  // query, mutation, subscription or fragment
  std::string_view name;
  std::vector<std::string> fields;  // the outermost
};

bool is_name(std::string_view token) { return is_letter(token.front()) || token.front() == '_'; }

// Takes a name, a string or a mark off the front of the text. Empty at its end.
std::string_view take_token(std::string_view& text) {
  while (!text.empty() && contains(" \t\r\n,#", text.substr(0, 1)))
    text.remove_prefix(text.front() == '#' ? std::min(text.find('\n'), text.size()) : 1);
  std::size_t end = text.starts_with("...") ? 3 : 1;
  if (text.starts_with('"')) {
    const auto quote = text.substr(0, text.starts_with(R"(""")") ? 3 : 1);
    for (end = quote.size(); end < text.size() && !text.substr(end).starts_with(quote);)
      end += text[end] == '\\' ? 2U : 1U;
    end += quote.size();
  } else if (!text.empty() && is_name(text)) {
    while (end < text.size() && (is_alphanumeric(text[end]) || text[end] == '_')) ++end;
  }
  const auto token = text.substr(0, end);
  text.remove_prefix(token.size());
  return token;
}

// Empty if the text is not a GraphQL document.
std::vector<Definition> definitions_in(std::string_view text) {
  static const Regex keyword("^(query|mutation|subscription|fragment)$");
  std::vector<Definition> found;
  int braces = 0;
  int parentheses = 0;
  bool in_heading = false;
  std::string_view before;
  for (auto token = take_token(text); !token.empty(); token = take_token(text)) {
    if (braces == 0 && !in_heading) {
      if (token != "{" && !keyword.found_in(token)) return {};
      found.push_back({token == "{" ? "query" : token});
      in_heading = true;
    } else if (in_heading && before == found.back().keyword && parentheses == 0 && is_name(token) &&
               found.back().name.empty()) {
      found.back().name = token;
    }
    parentheses += token == "(" ? 1 : token == ")" ? -1 : 0;
    auto& fields = found.back().fields;
    if (parentheses == 0 && (token == "{" || token == "}")) {
      braces += token == "{" ? 1 : -1;
      in_heading = false;
    } else if (parentheses == 0 && braces == 1 && token == ":" && !fields.empty()) {
      fields.pop_back();  // it was an alias
    } else if (parentheses == 0 && braces == 1 && is_name(token) && before != "@" &&
               token != "on") {
      fields.emplace_back(token);
    }
    before = token;
  }
  const bool whole =
      braces == 0 && parentheses == 0 && !in_heading &&
      std::ranges::none_of(found, [](const auto& one) { return one.fields.empty(); });
  return whole ? found : std::vector<Definition>{};
}

// One operation of a request, which may be a batch.
struct Asked {
  std::optional<bool> mutates;  // unset: the server has the document, and the request only names it
  std::string name;
  std::vector<std::string> fields;
};

std::optional<Asked> asked_in(const bj::value& message, bool at_usual_path) {
  Asked asked{.name = operation_name(text_at(message, "/operationName"))};
  const auto document = text_at(message, "/query");
  const bool persisted = at(message, "/extensions/persistedQuery").is_object();
  for (const auto& definition : definitions_in(document)) {
    if (definition.keyword == "fragment" || (!asked.name.empty() && asked.name != definition.name))
      continue;
    // Elsewhere, `{"query": "{ a }"}` could be anything that a user has typed.
    if (!at_usual_path && trim(document).starts_with('{') && at(message, "/variables").is_null())
      break;
    asked.mutates = definition.keyword == "mutation";
    asked.name = operation_name(definition.name);
    for (const auto& field : definition.fields)
      if (field != "__typename" && !operation_name(field).empty()) asked.fields.push_back(field);
    break;
  }
  if (!asked.mutates && !persisted && !at_usual_path) return std::nullopt;
  // A persisted operation has one name, whether or not its text comes with it.
  if (!asked.name.empty() && (persisted || asked.fields.empty())) asked.fields = {asked.name};
  return asked;
}

// Another API may keep a document in a member called `query`, beside members of its own.
bool has_only_usual_members(const bj::value& message) {
  static const Regex usual("^(query|variables|operationName|extensions)$");
  return message.is_object() && std::ranges::all_of(message.get_object(), [](const auto& member) {
           return usual.found_in(member.key());
         });
}

// The codes with which common servers turn an operation away.
bool precedes_work(const bj::value& error) {
  static const Regex code(
      "(?i)^(GRAPHQL_(PARSE|VALIDATION)_FAILED|BAD_(USER_INPUT|REQUEST)|PERSISTED_QUERY_.*|"
      "UNAUTHENTICATED|UNAUTHORIZED|FORBIDDEN|ACCESS_DENIED|NOT_FOUND|THROTTLED|RATE_?LIMITED)$");
  return code.found_in(text_at(error, "/extensions/code")) ||
         code.found_in(text_at(error, "/type"));
}

void read_errors(const bj::value& body, Reply& reply) {
  const auto& errors = items_at(body, "/errors");
  const auto* data = at(body, "/data").if_object();
  const bool has_data = data != nullptr && std::ranges::any_of(*data, [](const auto& field) {
                          return !field.value().is_null();
                        });
  // A reply has no `data` member if execution never began. Some servers omit it when they break.
  const bool never_began =
      !body.get_object().contains("data") && std::ranges::all_of(errors, [](const auto& error) {
        return at(error, "/path").is_null() && !contains_nocase(bj::serialize(error), "internal");
      });
  const bool refused = never_began || (!has_data && std::ranges::all_of(errors, precedes_work));
  reply.result = refused ? Reply::Result::refused : Reply::Result::unknown;
  reply.failed = true;
  reply.detail = "errors";
}

}  // namespace
}  // namespace graphql

bool describe_graphql(std::string_view path, Request& request) {
  const bool at_usual_path = contains_nocase(path, "graphql");
  if (request.verb != "POST") return at_usual_path && request.verb == "GET";
  if (!at_usual_path && !contains(request.body, "\"query\"") &&
      !contains(request.body, "\"persistedQuery\""))
    return false;
  auto body = parsed(request.body);
  // Only the start of a long body is seen.
  if (body.is_null() && at_usual_path)
    body = bj::object{{"query", json_key(request.body, "/query")},
                      {"operationName", json_key(request.body, "/operationName")}};
  const auto batch = body.is_array() ? std::move(body.get_array()) : bj::array(1, body);
  std::vector<graphql::Asked> all;
  for (const auto& message : batch) {
    auto asked = graphql::asked_in(message, at_usual_path);
    if (!asked || !(at_usual_path || graphql::has_only_usual_members(message))) return false;
    all.push_back(std::move(*asked));
  }
  if (all.empty()) return at_usual_path;
  std::vector<std::string> fields;
  for (const auto& asked : all)
    for (const auto& field : asked.fields)
      if (fields.size() < limits::named_operations) fields.push_back(field);
  request.operation = join(fields, ",");
  if (all.size() == 1 && all[0].name != request.operation) request.operation_alias = all[0].name;
  request.mutation = std::ranges::any_of(all, [](const auto& one) { return one.mutates == true; });
  request.write = std::ranges::any_of(all, [](const auto& one) { return one.mutates != false; });
  request.access_known = request.mutation || !request.write;
  return true;
}

void read_graphql_outcome(const bj::value& body, const Request& request, Reply& reply) {
  const auto has_errors = [](const bj::value& one) { return !items_at(one, "/errors").empty(); };
  if (has_errors(body)) return graphql::read_errors(body, reply);
  if (std::ranges::any_of(items_at(body, ""), has_errors)) {
    reply.result = Reply::Result::unknown;
    reply.failed = true;
    reply.detail = "errors";
  }
  // A gateway in front of the server words its errors in its own way.
  read_plain_outcome(body, request, reply);
  const auto* data = at(body, "/data").if_object();
  if (data == nullptr || !request.write) return;
  // Many schemas report a mutation's failure in its payload.
  for (const auto& field : *data) {
    if (auto id = made_id(bj::serialize(field.value())); !id.empty() && reply.ids.empty())
      reply.ids.push_back(std::move(id));
    read_plain_outcome(field.value(), request, reply);
    if (items_at(field.value(), "/userErrors").empty()) continue;
    reply.result = Reply::Result::refused;
    reply.failed = true;
    reply.detail = "userErrors";
  }
  if (reply.failed && data->size() > 1) reply.result = Reply::Result::unknown;
}

}  // namespace squall::protocols
