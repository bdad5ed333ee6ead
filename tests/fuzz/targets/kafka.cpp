// The parts: a letter for what each call or record in turn meets; and then what the client and the
// broker send, in turn. Each of those is one message without its size, unless it starts with '!'.
#include <utility>

#include "fuzz/targets.h"
#include "protocols/kafka_session.h"

namespace squall::fuzz {
namespace {

namespace wire = protocols::kafka;

protocols::Decision kafka_decision(char letter) {
  using Fate = protocols::Decision::Fate;
  return {.fate = letter == 'h'                    ? Fate::hang
                  : letter == 'r' || letter == 'e' ? Fate::refuse
                                                   : Fate::forward,
          .resets = letter == 'r' || letter == 'l'};
}

std::string kafka_turn(std::string_view input, std::size_t turn) {
  const auto bytes = part(input, turn + 1);
  if (bytes.empty() || bytes.front() == '!')
    return std::string(bytes.substr(bytes.empty() ? 0 : 1));
  return wire::Writer().bytes(bytes).out;
}

// Returns what the client and the broker sent.
std::pair<std::string, std::string> kafka_turns(wire::test::Session& session,
                                                std::string_view input, std::size_t way) {
  constexpr std::size_t most_turns = 16;
  std::pair<std::string, std::string> sent;
  for (std::size_t turn = 0; turn < most_turns; ++turn) {
    const auto bytes = kafka_turn(input, turn);
    const auto side = turn % 2 == 0 ? protocols::Side::client : protocols::Side::server;
    (turn % 2 == 0 ? sent.first : sent.second) += bytes;
    const auto ways = arrivals(bytes);
    for (const auto& piece : ways[way % ways.size()]) session.codec->feed(side, view(piece));
  }
  session.codec->closed(protocols::Side::client);
  session.codec->closed(protocols::Side::server);
  return sent;
}

}  // namespace

void kafka(std::string_view input) {
  const auto script = part(input, 0);
  for (std::size_t way = 0; way < 3; ++way) {
    std::string unarmed_replies;
    for (const bool armed : {false, true}) {
      wire::Cluster cluster;
      wire::test::Session session(cluster);
      session.armed = armed;
      const auto [requests, replies] = kafka_turns(session, input, way);
      require(session.to_server == requests, "with no fault, requests pass unchanged");
      // Versions are lowered, and a length that took more bytes than it needs is written anew.
      require(session.to_client.size() <= replies.size(), "with no fault, no reply grows");
      require(!armed || session.to_client == unarmed_replies, "arming alone changes no reply");
      unarmed_replies = session.to_client;
    }
    wire::Cluster cluster;
    wire::test::Session session(cluster);
    std::size_t next = 0;
    const auto letter = [&] { return next < script.size() ? script[next++] : '.'; };
    session.moves_peers = session.owns_client = true;
    session.withholds = script.ends_with('w');
    if (script.ends_with('c')) session.corrupts_to = "{";
    session.decide = [&](const protocols::Request& /*request*/) {
      return kafka_decision(letter());
    };
    session.substitutes = [&](const protocols::Message& /*message*/) {
      const auto met = letter();
      return met == 's' ? protocols::Substitute{.bytes = "{"}
                        : protocols::Substitute{.nothing = met == 'n'};
    };
    kafka_turns(session, input, way);
  }
}

}  // namespace squall::fuzz
