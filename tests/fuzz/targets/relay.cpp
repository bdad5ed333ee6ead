// An input is a script, and then a conversation whose parts come from the client and the server in
// turn. The script is a protocol's name, a space, and a letter for what each call in turn meets.
#include <set>

#include "fuzz/targets.h"
#include "relay/rig.h"

namespace squall::fuzz {
namespace {

using relay::test::Rig;

constexpr std::size_t most_turns = 16;
constexpr std::size_t most_bytes = 32 * limits::kib;

// A delay is for ever, so that what happens does not depend on the clock. But where squall cannot
// read the bytes, a delayed reply keeps the connection open for a client that has finished sending.
faults::Action action_of(char letter, const protocols::Protocol& protocol) {
  using Break = faults::Action::Break;
  switch (letter) {
    case 'r': return {.breaks = Break::reset};
    case 'h': return {.breaks = Break::hang};
    case 'e': return {.breaks = protocol.error_replies ? Break::refusal : Break::none};
    case 'l': return {.breaks = Break::lose_reply};
    case 'd': return {.delay = protocol.readable ? 1h : 100us};
    case 'n':
      if (protocol.over_stdio || !protocol.paced_replies) return {};
      return {.network = plan::Network{.limit_bytes = 8}};
    default:
      if (letter < '0' || letter > '5' || !protocol.event_streams) return {};
      return {.stream = plan::Stream{static_cast<plan::Stream::Mode>(letter - '0')}};
  }
}

// Returns what the client and the server sent. Each part comes in pieces of that size.
std::array<std::string, 2> converse(Rig& rig, std::string_view input, std::size_t piece) {
  std::array<std::string, 2> sent;
  for (std::size_t turn = 0; turn < most_turns; ++turn) {
    const auto bytes = part(input, turn + 1);
    sent[turn % 2] += bytes;
    for (std::size_t at = 0; at < bytes.size(); at += piece)
      turn % 2 == 0 ? rig.client_sends(bytes.substr(at, piece))
                    : rig.server_sends(bytes.substr(at, piece));
  }
  rig.client.stream->finish();
  rig.settle();
  rig.server_closes();
  require(rig.until([&] { return rig.client.end && rig.server.end; }, 5s),
          "the connection closes once both sides have");
  return sent;
}

}  // namespace

void relay(std::string_view input) {
  input = input.substr(0, most_bytes);
  auto script = part(input, 0);
  const auto* protocol = protocols::Protocol::named(script.substr(0, script.find(' ')));
  if (protocol == nullptr || protocol->make_codec == nullptr) return;
  // These answer a request for TLS themselves, and have targets of their own.
  if (protocol->negotiated_tls != nullptr) return;
  script.remove_prefix(std::min(script.size(), protocol->name.size() + 1));

  for (const std::size_t piece : {most_bytes, 3 + input.size() / 32}) {
    Rig unarmed(*protocol, Rig::Transport::process);
    unarmed.armed = false;
    const auto sent = converse(unarmed, input, piece);
    require(unarmed.server.got == sent[0] && unarmed.client.got == sent[1],
            "unarmed traffic passes unchanged");

    Rig armed(*protocol, Rig::Transport::process);
    armed.action_for = [&, next = std::size_t{0}]() mutable {
      return action_of(next < script.size() ? script[next++] : '.', *protocol);
    };
    converse(armed, input, piece);
    std::set<std::uint64_t> ended;
    for (const auto& end : armed.seen<history::CallEnd>()) ended.insert(end.call);
    for (const auto& start : armed.seen<history::CallStart>())
      require(ended.contains(start.call), "every call that began has ended");
  }
}

}  // namespace squall::fuzz
