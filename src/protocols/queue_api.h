#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "protocols/call.h"

namespace squall::protocols {

struct Head;

// What the HTTP relay needs, beyond a call's description, to serve a protocol that holds queues.
struct QueueApi {
  // These look only at a request's head.
  bool (*is_call)(const Head& head) = nullptr;
  bool (*is_receive)(const Head& head) = nullptr;
  bool (*asks_for_url)(const Head& head) = nullptr;  // of a queue, which a client may then dial

  // Each takes a request's body, and gives another.
  std::string (*with_wait)(std::string_view receive, Duration wait) = nullptr;
  std::string (*with_message)(std::string_view send, std::string_view first_message) = nullptr;

  // Each takes a reply's body, and gives another.
  std::string (*with_origin)(std::string_view urls, std::string_view origin) = nullptr;
  std::string (*without)(std::string_view received, const std::vector<std::string>& ids) = nullptr;
  // What the client expects to hear of the message that it sent, before with_message().
  std::string (*confirming)(std::string_view sent, const Message& original) = nullptr;

  // The reply to a receive from an empty queue.
  HttpReply (*no_messages)() = nullptr;
};

}  // namespace squall::protocols
