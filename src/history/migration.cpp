#include "history/migration.h"

#include <algorithm>

#include "base/json_fields.h"
#include "history/fault_mode.h"
#include "history/operation.h"

namespace squall::history {
namespace {

// Empty for a member of another type, which reading the event then reports.
std::string old_text(const boost::json::object& event, std::string_view key) {
  const auto* found = event.if_contains(key);
  return found != nullptr && found->is_string() ? std::string(found->get_string()) : "";
}

// Format 1 gave only the mode's word, which two kinds may share. The header settles it.
plan::FaultKind old_fault_kind(const boost::json::object& event,
                               const std::vector<FaultSetup>& faults) {
  const auto mode = old_text(event, "mode");
  std::size_t index = 0;
  if (const auto* fault = event.if_contains("fault")) json::read(*fault, index, "fault");
  if (index < faults.size() && mode_from(faults[index].kind, mode)) return faults[index].kind;
  for (const auto& name : all_words<plan::FaultKind>())
    if (const auto kind = from_word<plan::FaultKind>(name); mode_from(*kind, mode)) return *kind;
  json::wrong_type("mode");
}

void rename_digest(boost::json::object& object) {
  if (object.contains("likeness")) object["normalized_digest"] = old_text(object, "likeness");
  object.erase("likeness");
}

}  // namespace

void Migration::upgrade(boost::json::object& event) {
  const auto type = old_text(event, "type");
  rename_digest(event);
  if (auto* lines = event.if_contains("lines"); lines != nullptr && lines->is_array())
    for (auto& line : lines->get_array())
      if (line.is_object()) rename_digest(line.get_object());
  if (type == "experiment-start") {
    const auto setup = std::ranges::find(experiments_, old_text(event, "name"), &Setup::name);
    faults_ = setup == experiments_.end() ? std::vector<FaultSetup>() : setup->faults;
  } else if (type == "experiment-end") {
    event["aborted"] = old_text(event, "stopped_by").starts_with("aborted: ");
  } else if (type == "call-start") {
    bool writes = false;
    if (const auto* write = event.if_contains("write")) json::read(*write, writes, "write");
    const auto* name = event.if_contains("name");
    const auto verb =
        name != nullptr && name->is_object() ? old_text(name->get_object(), "verb") : "";
    event["access"] = word(access_of(verb, writes));
    event["basis"] = word(Basis::assumed);
    // Format 1 did not tell an ack from any other write to the worker's broker.
    if (old_text(event, "role") == "queue") event["queue_command"] = word(QueueUse::upkeep);
  } else if (type == "fault") {
    event["kind"] = word(old_fault_kind(event, faults_));
  } else if (type == "call-end") {
    const auto detail = old_text(event, "detail");
    event["untrusted"] =
        old_text(event, "outcome") == "unreachable" && contains(detail, "certificate");
    if (detail == "stream cut") {
      event["stream_cut"] = true;
      event.erase("detail");
    }
  } else if (type == "gap") {
    if (old_text(event, "reason") == "the caller hung up before the agent replied")
      event["kind"] = "caller-left";
  }
}

}  // namespace squall::history
