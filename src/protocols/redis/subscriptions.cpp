#include "protocols/redis/subscriptions.h"

#include "base/text.h"

namespace squall::protocols {

bool changes_subscriptions(std::string_view verb) { return verb.ends_with("SUBSCRIBE"); }

Subscriptions::Kind Subscriptions::read(const Resp& value, bool awaited) {
  if (value.type == '+' && value.text == "RESET") *this = {};
  const bool pushed = value.type == '>';
  const bool listening = has_channels_ || has_shard_channels_;
  const auto word = value.items.empty() ? "" : upper(value.items.front().text);
  if (changes_subscriptions(word) && value.items.size() == 3 && (pushed || listening || awaited)) {
    const bool of_shard = word == "SSUBSCRIBE" || word == "SUNSUBSCRIBE";
    if (!pushed) (of_shard ? has_shard_channels_ : has_channels_) = value.items[2].text != "0";
    return Kind::confirmation;
  }
  return pushed || (listening && word.ends_with("MESSAGE")) ? Kind::message : Kind::reply;
}

}  // namespace squall::protocols
