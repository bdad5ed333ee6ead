#pragma once

#include <string>
#include <string_view>

// What the reply to a request suggests about whether the request changed anything.
namespace squall::infer {

struct ReplySummary {
  // Values that the request also holds are left out, as they tell the agent nothing new.
  enum class Kind {
    unread,           // only the replies to a tool's writes are read
    acknowledgement,  // nothing, or only that the work was done: {"ok": true}, "Sent."
    value,            // one or two values, or a short text
    record,           // more than that
    list,             // a list of results
  };
  Kind kind = Kind::acknowledgement;
  std::string ids;  // those that the reply names and the request does not, one after another
};
constexpr std::string_view words(ReplySummary::Kind) {
  return "unread acknowledgement value record list";
}

// `request` is all the text of the request: its path, query and body.
ReplySummary summary_of_reply(std::string_view request, std::string_view reply);

// The value of a field such as `idempotency_key` in a JSON object; empty if it has none.
std::string idempotency_key_in(std::string_view body);

}  // namespace squall::infer
