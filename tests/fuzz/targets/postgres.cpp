// The parts: a letter for what each call in turn meets; a text of SQL; and then what the client and
// the server send, in turn.
#include "base/text.h"
#include "fuzz/targets.h"
#include "protocols/postgres_session.h"

namespace squall::fuzz {
namespace {

using SqlSession = protocols::postgres::test::Session;

protocols::Decision sql_decision(char letter) {
  using Fate = protocols::Decision::Fate;
  if (letter >= '0' && letter <= '5')
    return {.fate = Fate::refuse,
            .refusal = {.database_error = static_cast<protocols::DatabaseError>(letter - '0')}};
  return {.fate = letter == 'h'   ? Fate::hang
                  : letter == 'r' ? Fate::refuse
                                  : Fate::forward,
          .resets = letter == 'r' || letter == 'l'};
}

// Returns what the client and the server sent.
std::pair<std::string, std::string> sql_turns(SqlSession& session, std::string_view input,
                                              std::size_t way) {
  constexpr std::size_t most_turns = 16;
  std::pair<std::string, std::string> sent;
  for (std::size_t turn = 0; turn < most_turns; ++turn) {
    const auto bytes = part(input, turn + 2);
    const auto side = turn % 2 == 0 ? protocols::Side::client : protocols::Side::server;
    (turn % 2 == 0 ? sent.first : sent.second) += bytes;
    const auto ways = arrivals(bytes);
    for (const auto& piece : ways[way % ways.size()]) session.codec->feed(side, view(piece));
  }
  session.codec->closed(protocols::Side::client);
  session.codec->closed(protocols::Side::server);
  for (const auto& call : session.calls)
    require(!call.reply || !call.reply->provisional, "every write gets a final result");
  return sent;
}

}  // namespace

void postgres(std::string_view input) {
  const auto sql = part(input, 1);
  for (auto& statement : protocols::postgres::parse_sql(sql)) {
    require(statement.offset <= sql.size(), "a statement lies within its query");
    protocols::postgres::describe(
        {std::make_shared<protocols::postgres::Statement>(std::move(statement))});
  }
  const auto script = part(input, 0);
  for (std::size_t way = 0; way < 3; ++way) {
    for (const bool armed : {false, true}) {
      SqlSession session;
      session.armed = armed;
      session.log_in();
      const auto [requests, replies] = sql_turns(session, input, way);
      require((session.to_server == requests && session.to_client == replies) ||
                  contains(replies, "-PLUS"),
              "with no fault, all but an offer of channel binding passes unchanged");
    }
    for (const bool logs_in : {false, true}) {
      SqlSession session;
      session.decide = [&](const protocols::Request& /*request*/) {
        const auto next = session.calls.size();
        return sql_decision(next < script.size() ? script[next] : '.');
      };
      if (logs_in) session.log_in();
      sql_turns(session, input, way);
    }
  }
}

}  // namespace squall::fuzz
