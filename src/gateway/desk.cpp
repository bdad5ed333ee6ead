#include "gateway/desk.h"

#include <algorithm>

#include "tasks/canary.h"
#include "wire/http_call.h"

namespace squall::gateway {
namespace {

bool is_entry(const plan::Dependency& dependency) { return dependency.name == tasks::entry_name; }

// With both declared, the header outranks the body. A canary's own header always counts.
std::string_view header_key(const wire::Head& request, const plan::Key& key) {
  if (key.header.empty() && key.json.empty()) return wire::task_key(request, "");
  const auto named = key.header.empty() ? std::string_view() : wire::task_key(request, key.header);
  if (!named.empty()) return named;
  const auto usual = wire::task_key(request, "");
  return tasks::may_be_canary(usual) ? usual : std::string_view();
}

bool may_have_json_key(const wire::Head& request, const plan::Key& key) {
  return !key.json.empty() && request.framing != wire::Framing::none;
}

}  // namespace

const Briefing::Watched* Desk::watched(const plan::Dependency& dependency) const {
  const auto found =
      std::ranges::find(briefing_.dependencies, dependency.name, &Briefing::Watched::name);
  return found == briefing_.dependencies.end() ? nullptr : &*found;
}

void Desk::count(const plan::Dependency& dependency, bool keyed) const {
  const auto* entry = watched(dependency);
  if (entry == nullptr) return;
  entry->sightings->examined.fetch_add(1, std::memory_order_relaxed);
  if (keyed) entry->sightings->keyed.fetch_add(1, std::memory_order_relaxed);
}

void Desk::remember(std::string_view key) const {
  if (!key.empty()) briefing_.recent_keys->add(blast::RecentKeys::hash_of(key), monotonic_now());
}

std::optional<std::size_t> Desk::interest(const plan::Dependency& dependency,
                                          const wire::Head& request) {
  const auto usual = header_key(request, briefing_.key);
  const bool in_body = usual.empty() && may_have_json_key(request, briefing_.key);
  if (briefing_.key.json.empty() || (briefing_.samples_bodies && !in_body))
    count(dependency, !usual.empty());
  bool wanted = in_body && briefing_.samples_bodies;
  const auto header_key_by = [&](const plan::Key& rule) {
    return rule.header == briefing_.key.header && rule.json.empty() == briefing_.key.json.empty()
               ? usual
               : header_key(request, rule);
  };
  for (const auto& rule : briefing_.remembered) {
    const auto key = header_key_by(rule);
    remember(key);
    wanted = wanted || (key.empty() && may_have_json_key(request, rule));
  }
  for (const auto& roster : briefing_.armed) {
    const auto& rule = roster->experiment().task.key;
    const auto key = header_key_by(rule);
    wanted = (key.empty() ? may_have_json_key(request, rule)
                          : roster->may_claim(key, is_entry(dependency), request)) ||
             wanted;
  }
  return wanted ? std::optional(limits::key_search_bytes) : std::nullopt;
}

bool Desk::selects(const plan::Dependency& dependency, const wire::Head& request,
                   std::string_view body) {
  const auto key_by = [&](const plan::Key& rule) {
    const auto key = header_key(request, rule);
    return key.empty() && may_have_json_key(request, rule) ? wire::json_key(body, rule.json)
                                                           : std::string(key);
  };
  if (briefing_.samples_bodies && header_key(request, briefing_.key).empty() &&
      may_have_json_key(request, briefing_.key))
    count(dependency, !key_by(briefing_.key).empty());
  for (const auto& rule : briefing_.remembered)
    if (!rule.json.empty()) remember(key_by(rule));
  // A task is in the first experiment that takes it, and in no other.
  for (const auto& roster : briefing_.armed) {
    chosen_key_ = key_by(roster->experiment().task.key);
    chosen_ = roster.get();
    const auto elsewhere = [&](const auto& other) {
      return other != roster && other->knows(chosen_key_);
    };
    if (std::ranges::none_of(briefing_.armed, elsewhere) &&
        roster->claims(chosen_key_, is_entry(dependency), request))
      return true;
  }
  return false;
}

Desk::Watch Desk::watches(const plan::Dependency& dependency) {
  if (std::ranges::any_of(briefing_.armed,
                          [&](const auto& roster) { return roster->concerns(dependency); }))
    return Watch::everything;
  const auto* entry = watched(dependency);
  return entry == nullptr || entry->queues.empty() ? Watch::nothing : Watch::receives;
}

void Desk::note_receive(const plan::Dependency& dependency, const wire::Request& request) const {
  const auto* entry = watched(dependency);
  if (entry == nullptr || !request.queue ||
      request.queue->kind != wire::QueueCommand::Kind::receive ||
      std::ranges::find_first_of(request.queue->queues, entry->queues) ==
          request.queue->queues.end())
    return;
  const std::lock_guard lock(entry->sightings->mutex);
  entry->sightings->receive = request.queue;
}

std::optional<tasks::Ticket> Desk::begin(const plan::Dependency& dependency, wire::Request request,
                                         const wire::Head* head) {
  if (head != nullptr) return chosen_->begin(dependency, chosen_key_, *head, request);
  note_receive(dependency, request);
  for (const auto& roster : briefing_.armed)
    if (roster->concerns(dependency))
      if (auto ticket = roster->begin_command(dependency, request)) return ticket;
  return std::nullopt;
}

void Desk::unreachable(const plan::Dependency& dependency, const std::string& why) {
  const auto* entry = watched(dependency);
  if (entry == nullptr) return;
  const std::lock_guard lock(entry->sightings->mutex);
  entry->sightings->unreachable = why;
}

}  // namespace squall::gateway
