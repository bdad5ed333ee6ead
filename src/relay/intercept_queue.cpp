#include <fmt/core.h>

#include <algorithm>

#include "base/limits.h"
#include "protocols/http/call.h"
#include "protocols/queue_api.h"
#include "protocols/signature.h"
#include "relay/http_session.h"
#include "relay/intercept.h"
#include "relay/signer.h"

// What is special about a call to a queue over HTTP.
//
// A server goes on with a long poll after its client has gone, and hides the message that it then
// finds: the next trial's task, or somebody else's. So where squall will stop the worker, it splits
// the poll into short ones, and can wait for the last of them to end.
namespace squall::relay {

bool Intercept::asks_for_queue_url(const Route& route, const protocols::Head& request) {
  return route.protocol().queue_api->asks_for_url(request) && !route.intercepted;
}

const protocols::QueueApi& Intercept::queue_api() const { return *protocol_->queue_api; }

bool Intercept::is_receive() const {
  return request_.queue && request_.queue->kind == protocols::QueueCommand::Kind::receive;
}

bool Intercept::polls() const { return is_receive() && session_.port_.policy.stops_agent(); }

bool Intercept::may_change_queue_reply() const {
  return polls() || moves_queue_urls_ || changed_message_;
}

// Returns false if the new body cannot be signed as the old one was.
bool Intercept::replace_body(const std::string& body) {
  const auto old = protocols::parse_request(held_);
  std::optional<std::string> head;
  if (!protocols::signs_host(old))
    head =
        fmt::format("{}Content-Length: {}\r\n\r\n", protocols::head_for_new_body(old), body.size());
  else
    for (const auto& secret : route().keyring->secrets_of(protocols::signing_key_id(old)))
      if (!head) head = protocols::signed_for_body(old, content_, body, secret);
  if (head) held_ = *head + body;
  return head.has_value();
}

void Intercept::prepare_queue_call() {
  if (const auto corrupt = handle_->corrupt_entry()) {
    changed_message_ = replace_body(queue_api().with_message(content_, *corrupt));
    if (!changed_message_)
      handle_->answered({.undescribed = true,
                         .unseen = {{"the task was not corrupted, as squall lacks the key that "
                                     "signed the producer's message",
                                     "Give squall the producer's credentials in its environment, "
                                     "or remove `enqueue`."}}});
  }
  if (!polls() || !request_.queue || !action().forwards()) return;
  const auto wait = request_.queue->wait.value_or(0us);
  if (!session_.port_.policy.delivers(*request_.queue)) {
    handle_->action = faults::answering(queue_api().no_messages());
    handle_->action.delay = wait;
  } else if (wait > limits::poll_slice &&
             replace_body(queue_api().with_wait(content_, limits::poll_slice))) {
    poll_ = {held_, monotonic_now() + wait};
  }
}

// Returns whether the whole reply was that of an empty slice, and the next has been sent.
bool Intercept::poll_again() {
  if (!poll_ || !request_.queue || !rewriting_ || ended_ ||
      monotonic_now() + limits::poll_slice / 2 > poll_->until ||
      !session_.port_.policy.delivers(*request_.queue))
    return false;
  const auto reply = protocols::describe_reply(protocols::parse_reply(reply_head_), content_,
                                               *protocol_, request_);
  if (!reply.messages.empty() || reply.result != protocols::Reply::Result::done) return false;
  if (!handle_->treated) handle_->answered(reply);
  for (auto* text : {&reply_head_, &content_, &held_, &last_framing_}) text->clear();
  content_size_ = 0;
  reply_complete_ = rewriting_ = false;
  session_.forward_again(poll_->request);
  return true;
}

// A delivery may count toward the queue's limit, so the worker gets every foreign message.
void Intercept::hand_over(const protocols::Reply& reply) {
  auto& policy = session_.port_.policy;
  if (!request_.queue || reply.messages.empty()) return;
  // An experiment may have been armed while the receive was waiting.
  if (!policy.stops_agent()) {
    handle_.reset();
    if (auto handle = policy.begin(route().dependency, request_, nullptr))
      handle_.emplace(std::move(*handle));
  }
  policy.hands_over(route().dependency, *request_.queue, reply.messages, false);
  for (const auto& message : reply.messages)
    if (policy.withholds(message)) withheld_.push_back(message.id);
}

std::optional<std::string> Intercept::changed_queue_reply(const std::string& body) const {
  if (moves_queue_urls_)
    return queue_api().with_origin(
        body, route().origins(session_.client_tls_, session_.client_host_).client);
  if (changed_message_ && request_.queue)
    return queue_api().confirming(body, request_.queue->messages.front());
  if (!withheld_.empty()) return queue_api().without(body, withheld_);
  return std::nullopt;
}

}  // namespace squall::relay
