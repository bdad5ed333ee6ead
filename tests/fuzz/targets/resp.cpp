// The parts: what a client sends; what a server sends; the words of one more command, a line each,
// which are easier to mutate than their lengths; and a task's payload.
#include <utility>

#include "base/text.h"
#include "fuzz/targets.h"
#include "wire/bullmq.h"
#include "wire/celery.h"
#include "wire/envelope.h"
#include "wire/redis_call.h"
#include "wire/refusal.h"

namespace squall::fuzz {
namespace {

struct RespValue {
  std::string bytes;
  std::string verb;
  char type = 0;
  bool operator==(const RespValue&) const = default;
};

struct RespStream {
  std::vector<RespValue> values;
  bool malformed = false;
  bool operator==(const RespStream&) const = default;
};

RespStream resp_values(const Pieces& pieces, bool commands) {
  wire::RespFramer framer(commands);
  RespStream stream;
  std::string bytes;
  for (const auto& piece : pieces) {
    for (auto rest = view(piece); !rest.empty();) {
      bytes += framer.take(rest);
      stream.malformed = framer.malformed();
      if (stream.malformed) return stream;
      if (framer.between_values())
        stream.values.push_back({std::exchange(bytes, {}), framer.verb(), framer.type()});
    }
  }
  return stream;
}

bool is_one_value(std::string_view bytes, bool command) {
  const auto stream = resp_values({{bytes.begin(), bytes.end()}}, command);
  return stream.values.size() == 1 && stream.values[0].bytes == bytes;
}

void check_envelope(const wire::Message& message, std::string_view payload) {
  if (message.carrier == wire::Carrier::bullmq)
    require(is_one_value(wire::write_command(wire::bullmq::removal(message, "sq-")), true),
            "a job's removal is one command");
  const auto changed = wire::replace_payload(message, payload, "{\"cut");
  if (!changed) return;
  require(is_json(*changed) || !is_utf8(message.bytes), "an envelope stays readable");
  if (message.carrier != wire::Carrier::celery) return;
  wire::Message again{.bytes = *changed};
  wire::celery::open_envelope(again);
  require(again.id == message.id && again.job == message.job && contains(again.content, "cut"),
          "a resealed envelope is the same job with the other payload");
}

void check_command(const std::vector<std::string>& words, const wire::Resp& answer,
                   std::string_view payload) {
  const auto bytes = wire::write_command(words);
  require(is_one_value(bytes, true) && wire::parse_command(bytes) == words,
          "a command reads as it was written");
  const auto request = wire::describe_command(words, 0);
  if (request.verb.starts_with("BL") || request.verb.starts_with("BR"))
    require(wire::may_block(bytes) || words[0].size() > 999, "a blocking command is seen as one");
  require(is_one_value(wire::redis_refusal({wire::Refusal::Kind::scope}, request.verb), false),
          "a refusal is one reply");
  const auto reply = wire::describe_reply(request, answer);
  for (const auto& message : reply.messages) check_envelope(message, payload);
}

}  // namespace

void resp(std::string_view input) {
  const auto commands =
      however_split(part(input, 0), [](const auto& in) { return resp_values(in, true); }).values;
  const auto replies =
      however_split(part(input, 1), [](const auto& in) { return resp_values(in, false); }).values;
  for (const auto& reply : replies) {
    const auto written = wire::write_resp(wire::parse_resp(reply.bytes));
    require(is_one_value(written, false), "a rewritten reply is one reply");
    require(wire::write_resp(wire::parse_resp(written)) == written,
            "a reply reads as it was written");
  }
  // The proxy also reads the start of a value that is too large to hold.
  const auto first_reply = wire::parse_resp(part(input, 1));
  for (std::size_t i = 0; i < commands.size(); ++i)
    check_command(wire::parse_command(commands[i].bytes),
                  i < replies.size() ? wire::parse_resp(replies[i].bytes) : wire::Resp{},
                  part(input, 3));
  const auto words = split(part(input, 2), '\n');
  check_command({words.begin(), words.end()}, first_reply, part(input, 3));
}

}  // namespace squall::fuzz
