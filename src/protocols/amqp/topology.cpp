#include "protocols/amqp/topology.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "protocols/celery/celery.h"

namespace squall::protocols::amqp {
namespace {

std::optional<Duration> milliseconds_in(std::string_view text) {
  const auto count = parse_number<std::uint32_t>(text);
  return count ? std::optional<Duration>(std::chrono::milliseconds(*count)) : std::nullopt;
}

// The exchange's type may be unknown, so an empty key is taken for a fanout's.
bool may_route(const std::string& binding, const std::string& key) {
  return binding.empty() || glob_matches(replace_all(binding, "#", "*"), key);
}

}  // namespace

// A passive declaration has no arguments, and changes nothing.
void Topology::declare(Reader arguments) {
  arguments.number(2);
  const auto name = arguments.short_text();
  arguments.number(1);
  auto options = arguments.table();
  const bool dead_letters = options.contains("x-dead-letter-exchange");
  QueueRules rules{dead_letters, parse_number<std::uint64_t>(options["x-delivery-limit"]),
                   options["x-dead-letter-exchange"], options["x-dead-letter-routing-key"],
                   milliseconds_in(options["x-message-ttl"])};
  const std::lock_guard lock(mutex_);
  if ((dead_letters || rules.delivery_limit) && queues_.size() < limits::broker_names)
    queues_[name] = std::move(rules);
}

void Topology::bind(Reader arguments) {
  arguments.number(2);
  const auto queue = arguments.short_text();
  const auto exchange = arguments.short_text();
  const std::lock_guard lock(mutex_);
  if (queues_.contains(queue) && binding_count_ < limits::broker_names &&
      bindings_[exchange].emplace(queue, arguments.short_text()).second)
    ++binding_count_;
}

QueueRules Topology::rules_of(const std::string& queue) const {
  const std::lock_guard lock(mutex_);
  const auto found = queues_.find(queue);
  return found == queues_.end() ? QueueRules{} : found->second;
}

std::optional<Duration> Topology::delay_after_reject(const std::string& queue) const {
  const auto rules = rules_of(queue);
  if (!rules.dead_letters) return std::nullopt;
  const auto& key = rules.dead_letter_key;
  return longest_delay(rules.dead_letter_exchange, key.empty() ? std::nullopt : std::optional(key),
                       std::nullopt);
}

std::optional<Duration> Topology::delay_after_publish(const std::string& exchange,
                                                      const std::string& key,
                                                      const Content& content) const {
  if (const auto delay = celery::native_delay(exchange, key)) return delay;
  return longest_delay(exchange, key, milliseconds_in(content.expiration()));
}

std::optional<Duration> Topology::longest_delay(const std::string& exchange,
                                                const std::optional<std::string>& key,
                                                std::optional<Duration> expiration) const {
  const std::lock_guard lock(mutex_);
  std::optional<Duration> longest;
  const auto reaches = [&](const std::string& queue) {
    const auto found = queues_.find(queue);
    if (found == queues_.end() || !found->second.dead_letters) return;
    const auto& own = found->second.time_to_live;
    longest = std::max(longest,
                       own && expiration ? std::min(own, expiration) : std::max(own, expiration));
  };
  if (exchange.empty() && key) reaches(*key);
  if (const auto bound = bindings_.find(exchange); bound != bindings_.end())
    for (const auto& [queue, binding] : bound->second)
      if (!key || may_route(binding, *key)) reaches(queue);
  return longest;
}

std::shared_ptr<SharedState> make_topology() { return std::make_shared<Topology>(); }

}  // namespace squall::protocols::amqp
