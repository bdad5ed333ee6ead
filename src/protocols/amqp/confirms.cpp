#include "protocols/amqp/confirms.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "protocols/amqp/call.h"

namespace squall::protocols::amqp {

bool Confirms::full() const {
  return std::max(withheld_.size(), unconfirmed_.size()) >= limits::channel_open_messages;
}

void Confirms::add(Publish publish) {
  if (!publish.decision.forwards()) withheld_.push_back(published_);
  if (publish.decision.fate == Decision::Fate::refuse)
    refused_[published_] = publish.decision.call;
  else
    unconfirmed_[published_] = std::move(publish);
}

void Confirms::send_nacks() {
  for (const auto& [tag, call] : std::exchange(refused_, {})) {
    sink_.answered(call, describe_result(false, {}, "nack"));
    sink_.reply({call}, settle_frame(channel_, Method::nack, tag), 0us);
  }
}

void Confirms::mark_returned(const std::string& route) {
  for (auto& [tag, publish] : unconfirmed_)
    if (publish.decision.forwards() && publish.route == route &&
        !std::exchange(publish.returned, true))
      return;
}

void Confirms::confirm(const Frame& frame) {
  if (unconfirmed_.empty() && withheld_.empty()) return sink_.pass(Side::client, frame.bytes);
  const auto method = frame.method();
  auto arguments = frame.arguments();
  auto tag = arguments.number(8);
  const bool multiple = (arguments.number(1) & 1) != 0;
  for (const auto withheld : withheld_) tag += withheld <= tag ? 1 : 0;

  std::vector<CallId> calls;
  // A confirm of all up to a number would cover a publish that must hang, so it is split up.
  std::string one_by_one;
  bool covers_a_hang = false;
  for (auto one = multiple ? unconfirmed_.begin() : unconfirmed_.lower_bound(tag);
       one != unconfirmed_.end() && one->first <= tag;) {
    auto& publish = one->second;
    if (!publish.decision.forwards()) {
      covers_a_hang = true;
      ++one;
      continue;
    }
    const auto* failure = publish.returned ? "returned" : method == Method::nack ? "nack" : "";
    calls.push_back(publish.decision.call);
    sink_.answered(calls.back(),
                   describe_result(*failure == '\0', std::move(publish.messages), failure));
    one_by_one += settle_frame(channel_, method, one->first);
    one = unconfirmed_.erase(one);
  }
  sink_.reply(std::move(calls),
              covers_a_hang       ? one_by_one
              : withheld_.empty() ? std::string(frame.bytes)
                                  : settle_frame(channel_, method, tag, multiple),
              0us);
}

// Of several publishes that await a confirm, nothing says which one the broker objects to.
void Confirms::end(Sink::Ending ending, const std::string& detail, bool over_a_publish) {
  const bool refused = over_a_publish && unconfirmed_.size() == 1;
  for (auto& [tag, publish] : std::exchange(unconfirmed_, {})) {
    if (refused)
      sink_.answered(publish.decision.call, describe_result(false, std::move(publish.messages)));
    sink_.end(publish.decision.call, ending, detail);
  }
}

}  // namespace squall::protocols::amqp
