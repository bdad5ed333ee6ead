#include "gateway/policy.h"

#include <algorithm>

#include "protocols/http/call.h"
#include "protocols/queue_api.h"
#include "tasks/canary.h"

namespace squall::gateway {
namespace {

bool is_entry(const plan::Dependency& dependency) { return dependency.name == tasks::entry_name; }

// With both declared, the header outranks the body. A canary's own header always counts.
std::string_view header_key(const protocols::Head& request, const plan::Key& key) {
  if (key.header.empty() && key.json.empty()) return protocols::task_key(request, "");
  const auto named =
      key.header.empty() ? std::string_view() : protocols::task_key(request, key.header);
  if (!named.empty()) return named;
  const auto usual = protocols::task_key(request, "");
  return tasks::may_be_canary(usual) ? usual : std::string_view();
}

bool may_have_json_key(const protocols::Head& request, const plan::Key& key) {
  return !key.json.empty() && request.framing != protocols::Framing::none;
}

}  // namespace

const PolicySnapshot::Watched* GatewayPolicy::watched(const plan::Dependency& dependency) const {
  const auto found =
      std::ranges::find(snapshot_.dependencies, dependency.name, &PolicySnapshot::Watched::name);
  return found == snapshot_.dependencies.end() ? nullptr : &*found;
}

// A call to a broker of tasks is followed by its messages, as a command is, and not by its headers.
bool GatewayPolicy::is_queue_call(const plan::Dependency& dependency,
                                  const protocols::Head& request) const {
  const auto* api = dependency.protocol->queue_api;
  const auto* entry = api == nullptr ? nullptr : watched(dependency);
  return entry != nullptr && !entry->queues.empty() && api->is_call(request);
}

void GatewayPolicy::count(const plan::Dependency& dependency, bool keyed) const {
  const auto* entry = watched(dependency);
  if (entry == nullptr) return;
  entry->observed_traffic->examined.fetch_add(1, std::memory_order_relaxed);
  if (keyed) entry->observed_traffic->keyed.fetch_add(1, std::memory_order_relaxed);
}

void GatewayPolicy::remember(std::string_view key) const {
  if (!key.empty()) snapshot_.recent_keys->add(blast::RecentKeys::hash_of(key), monotonic_now());
}

std::optional<std::size_t> GatewayPolicy::interest(const plan::Dependency& dependency,
                                                   const protocols::Head& request) {
  if (is_queue_call(dependency, request))
    return watches(dependency) == Watch::everything ||
                   dependency.protocol->queue_api->is_receive(request)
               ? std::optional(limits::inspected_body_bytes)
               : std::nullopt;
  const auto usual = header_key(request, snapshot_.key);
  const bool in_body = usual.empty() && may_have_json_key(request, snapshot_.key);
  if (snapshot_.key.json.empty() || (snapshot_.samples_bodies && !in_body))
    count(dependency, !usual.empty());
  if (const auto* entry = snapshot_.counts_arrivals ? watched(dependency) : nullptr;
      entry != nullptr && !tasks::may_be_canary(usual))
    entry->observed_traffic->arrivals.add(usual, monotonic_now());
  bool wanted = in_body && snapshot_.samples_bodies;
  const auto header_key_by = [&](const plan::Key& rule) {
    return rule.header == snapshot_.key.header && rule.json.empty() == snapshot_.key.json.empty()
               ? usual
               : header_key(request, rule);
  };
  for (const auto& rule : snapshot_.remembered) {
    const auto key = header_key_by(rule);
    remember(key);
    wanted = wanted || (key.empty() && may_have_json_key(request, rule));
  }
  for (const auto& admission : snapshot_.armed) {
    const auto& rule = admission->experiment().task.key;
    const auto key = header_key_by(rule);
    wanted = (key.empty() ? may_have_json_key(request, rule)
                          : admission->may_claim(key, is_entry(dependency), request)) ||
             wanted;
  }
  return wanted ? std::optional(limits::key_search_bytes) : std::nullopt;
}

bool GatewayPolicy::selects(const plan::Dependency& dependency, const protocols::Head& request,
                            std::string_view body) {
  chosen_ = nullptr;
  if (is_queue_call(dependency, request)) return true;
  const auto key_by = [&](const plan::Key& rule) {
    const auto key = header_key(request, rule);
    return key.empty() && may_have_json_key(request, rule) ? protocols::json_key(body, rule.json)
                                                           : std::string(key);
  };
  if (snapshot_.samples_bodies && header_key(request, snapshot_.key).empty() &&
      may_have_json_key(request, snapshot_.key))
    count(dependency, !key_by(snapshot_.key).empty());
  for (const auto& rule : snapshot_.remembered)
    if (!rule.json.empty()) remember(key_by(rule));
  // A task is in the first experiment that takes it, and in no other.
  for (const auto& admission : snapshot_.armed) {
    chosen_key_ = key_by(admission->experiment().task.key);
    chosen_ = admission.get();
    const auto elsewhere = [&](const auto& other) {
      return other != admission && other->knows(chosen_key_);
    };
    if (std::ranges::none_of(snapshot_.armed, elsewhere) &&
        admission->claims(chosen_key_, is_entry(dependency), request))
      return true;
  }
  return false;
}

GatewayPolicy::Watch GatewayPolicy::watches(const plan::Dependency& dependency) {
  if (std::ranges::any_of(snapshot_.armed,
                          [&](const auto& admission) { return admission->concerns(dependency); }))
    return Watch::everything;
  const auto* entry = watched(dependency);
  return entry == nullptr || entry->queues.empty() ? Watch::nothing : Watch::receives;
}

void GatewayPolicy::note_receive(const plan::Dependency& dependency,
                                 const protocols::Request& request) const {
  const auto* entry = watched(dependency);
  if (entry == nullptr || !request.queue ||
      request.queue->kind != protocols::QueueCommand::Kind::receive ||
      std::ranges::find_first_of(request.queue->queues, entry->queues) ==
          request.queue->queues.end())
    return;
  const std::lock_guard lock(entry->observed_traffic->mutex);
  entry->observed_traffic->receive = request.queue;
}

std::optional<tasks::CallHandle> GatewayPolicy::begin(const plan::Dependency& dependency,
                                                      protocols::Request request,
                                                      const protocols::Head* head) {
  if (head != nullptr && chosen_ != nullptr)
    return chosen_->begin(dependency, chosen_key_, *head, request);
  note_receive(dependency, request);
  for (const auto& admission : snapshot_.armed)
    if (admission->concerns(dependency))
      if (auto handle = admission->begin_command(dependency, request)) return handle;
  return std::nullopt;
}

void GatewayPolicy::unreachable(const plan::Dependency& dependency, const std::string& why) {
  const auto* entry = watched(dependency);
  if (entry == nullptr) return;
  const std::lock_guard lock(entry->observed_traffic->mutex);
  entry->observed_traffic->unreachable = why;
}

}  // namespace squall::gateway
