#include "protocols/redis/empty_queue.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/bullmq/bullmq.h"

namespace squall::protocols {
namespace {

Duration blocks_for(const std::vector<std::string>& arguments, const Request& request) {
  const auto timeout = [](const std::string& number, Duration unit) -> Duration {
    const double amount = parse_number<double>(number).value_or(0);
    const bool for_ever =
        !(amount > 0 && amount * seconds(unit) < seconds(limits::longest_duration));
    return for_ever ? limits::longest_duration : scaled(unit, amount);
  };
  if (request.verb.starts_with('B'))
    return timeout(request.verb == "BLMPOP" ? arguments[1] : arguments.back(), 1s);
  const auto block = std::ranges::find_if(
      arguments, [](const std::string& word) { return equal_nocase(word, "BLOCK"); });
  return request.queue->stream && arguments.end() - block > 1 ? timeout(block[1], 1ms) : 0us;
}

}  // namespace

std::optional<EmptyReply> empty_reply(const std::vector<std::string>& arguments,
                                      const Request& request, bool resp3) {
  if (!request.queue || request.queue->kind != QueueCommand::Kind::receive || arguments.size() < 2)
    return std::nullopt;
  if (request.queue->carrier == &bullmq::carrier)
    return EmptyReply{"*4\r\n:0\r\n:0\r\n:0\r\n:0\r\n"};
  // Only ">" reads what the group has not been given before.
  if (request.verb.ends_with("CLAIM") || (request.verb == "XREADGROUP" && arguments.back() != ">"))
    return std::nullopt;
  const bool one_value = request.verb == "LMOVE" || request.verb == "RPOPLPUSH" ||
                         (arguments.size() == 2 && request.verb.ends_with("POP"));
  return EmptyReply{resp3       ? "_\r\n"
                    : one_value ? "$-1\r\n"
                                : "*-1\r\n",
                    blocks_for(arguments, request)};
}

// Its values follow its keys: the job, the time, a field and its value, the state, and this flag.
std::optional<std::vector<std::string>> without_next_job(std::vector<std::string> arguments,
                                                         const Request& request) {
  if (!request.queue || request.queue->carrier != &bullmq::carrier ||
      (request.verb != "complete" && request.verb != "fail"))
    return std::nullopt;
  auto& fetches_next = arguments.at(3 + parse_number<std::size_t>(arguments[2]).value_or(0) + 5);
  if (fetches_next != "1") return std::nullopt;
  fetches_next = "0";
  return arguments;
}

}  // namespace squall::protocols
