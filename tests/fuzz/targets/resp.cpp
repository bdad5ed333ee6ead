// The parts: what a client sends; what a server sends; the words of one more command, a line each,
// which are easier to mutate than their lengths; and a task's payload.
#include <utility>

#include "base/text.h"
#include "fuzz/targets.h"
#include "protocols/bullmq/bullmq.h"
#include "protocols/celery/celery.h"
#include "protocols/envelope.h"
#include "protocols/redis/call.h"
#include "protocols/refusal.h"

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
  protocols::RespFramer framer(commands);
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

void check_envelope(const protocols::Message& message, std::string_view payload) {
  if (message.carrier == &protocols::bullmq::carrier)
    require(
        is_one_value(protocols::write_command(protocols::bullmq::removal(message, "sq-")), true),
        "a job's removal is one command");
  const auto changed = protocols::replace_payload(message, payload, "{\"cut");
  if (!changed || !message.carrier->has_envelope) return;
  require(is_json(*changed) || !is_utf8(message.bytes), "an envelope stays readable");
  if (message.carrier != &protocols::celery::on_redis) return;
  protocols::Message again{.bytes = *changed};
  protocols::celery::open_envelope(again);
  require(again.id == message.id && again.job == message.job && contains(again.content, "cut"),
          "a resealed envelope is the same job with the other payload");
}

void check_command(const std::vector<std::string>& words, const protocols::Resp& answer,
                   std::string_view payload) {
  const auto bytes = protocols::write_command(words);
  require(is_one_value(bytes, true) && protocols::parse_command(bytes) == words,
          "a command reads as it was written");
  const auto request = protocols::describe_command(words, 0);
  if (request.verb.starts_with("BL") || request.verb.starts_with("BR"))
    require(protocols::may_block(bytes) || words[0].size() > 999,
            "a blocking command is seen as one");
  require(is_one_value(protocols::redis_refusal({protocols::Refusal::Kind::scope}, request.verb),
                       false),
          "a refusal is one reply");
  const auto reply = protocols::describe_reply(request, answer);
  for (const auto& message : reply.messages) check_envelope(message, payload);
}

}  // namespace

void resp(std::string_view input) {
  const auto commands =
      however_split(part(input, 0), [](const auto& in) { return resp_values(in, true); }).values;
  const auto replies =
      however_split(part(input, 1), [](const auto& in) { return resp_values(in, false); }).values;
  for (const auto& reply : replies) {
    const auto written = protocols::write_resp(protocols::parse_resp(reply.bytes));
    require(is_one_value(written, false), "a rewritten reply is one reply");
    require(protocols::write_resp(protocols::parse_resp(written)) == written,
            "a reply reads as it was written");
  }
  // The proxy also reads the start of a value that is too large to hold.
  const auto first_reply = protocols::parse_resp(part(input, 1));
  for (std::size_t i = 0; i < commands.size(); ++i)
    check_command(protocols::parse_command(commands[i].bytes),
                  i < replies.size() ? protocols::parse_resp(replies[i].bytes) : protocols::Resp{},
                  part(input, 3));
  const auto words = split(part(input, 2), '\n');
  check_command({words.begin(), words.end()}, first_reply, part(input, 3));
}

}  // namespace squall::fuzz
