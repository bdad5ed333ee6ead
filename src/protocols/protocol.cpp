#include "protocols/protocol.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace squall::protocols {

extern const Protocol bedrock_protocol;
extern const Protocol openai_protocol, anthropic_protocol, gemini_protocol, mcp_protocol,
    oauth_protocol, redis_protocol, amqp_protocol, tcp_protocol, commands_protocol, files_protocol;
extern const Protocol sqs_protocol;
extern const Protocol postgres_protocol;
extern const Protocol kafka_protocol;
extern const Protocol a2a_protocol, grpc_protocol, websocket_protocol;

std::span<const Protocol* const> Protocol::all() {
  static constexpr std::array table{
      &http_protocol,     &openai_protocol,    &anthropic_protocol, &gemini_protocol,
      &bedrock_protocol,  &mcp_protocol,       &oauth_protocol,     &a2a_protocol,
      &grpc_protocol,     &websocket_protocol, &redis_protocol,     &amqp_protocol,
      &sqs_protocol,      &postgres_protocol,  &kafka_protocol,     &tcp_protocol,
      &commands_protocol, &files_protocol,
  };
  return table;
}

const Protocol* Protocol::named(std::string_view name) {
  for (const auto* protocol : all())
    if (equal_nocase(protocol->name, name)) return protocol;
  return nullptr;
}

const Protocol* Protocol::first_that(bool Protocol::* trait) {
  return *std::ranges::find(all(), true, trait);
}

std::string names_with(bool Protocol::* trait) {
  std::vector<std::string> names;
  for (const auto* protocol : Protocol::all())
    if (protocol->*trait) names.emplace_back(protocol->name);
  auto text = join(names, ", ");
  if (const auto last = text.rfind(','); last != npos) text.replace(last, 1, " or");
  return text;
}

}  // namespace squall::protocols
