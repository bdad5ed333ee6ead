#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace squall::relay::test {

// A protocol's shortest conversation that has one successful call. The padding, a run of dots,
// makes a message longer. The reply's payload is JSON, so that it can be corrupted.
struct Sample {
  std::vector<std::pair<std::string, std::string>> opening;  // the client's and the server's turns
  std::string verb;
  std::function<std::string(const std::string& host, const std::string& padding)> request;
  std::function<std::string(const std::string& padding)> reply;
  std::string events;            // the reply as a stream, where the protocol has one
  bool opening_is_call = false;  // a login, which faults meet too
};

// By the protocol's name, with `_stdio` for that transport.
std::optional<Sample> sample_of(const std::string& name);

// AMQP's frames, on channel 1.
std::string amqp_opening(bool confirms);
std::string amqp_publish(const std::string& body);
std::string amqp_delivery(std::uint64_t tag, const std::string& body);

}  // namespace squall::relay::test
