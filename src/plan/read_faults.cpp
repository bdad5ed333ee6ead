#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "plan/sections.h"

namespace squall::plan {
namespace {

using yaml::Map;
using yaml::Node;
using How = decltype(Fault::how);

How read_outage(const Map& map, Values& values) {
  Outage outage;
  if (const auto* mode = map.find("mode")) outage.mode = values.word<Outage::Mode>(*mode, "mode");
  if (outage.mode != Outage::Mode::error)
    map.refuse("status", "\"status\" has no effect without mode: error",
               "add mode: error, or remove it");
  if (const auto* status = map.find("status")) outage.status = values.integer(*status, 400, 599);
  return outage;
}

How read_latency(const Map& map, Values& values) {
  Latency latency;
  if (const auto* jitter = map.find("jitter")) latency.jitter = values.duration(*jitter);
  if (latency.jitter == 0us)
    latency.delay = values.positive_duration(map.need("delay", "write it like delay: 2s"));
  else if (const auto* delay = map.find("delay"))
    latency.delay = values.duration(*delay);
  if (const auto* at = map.find("at")) latency.at = values.word<Latency::At>(*at, "moment");
  return latency;
}

bool changes_a_field(Mutation mutation) {
  return mutation != Mutation::truncated_json && mutation != Mutation::wrong_schema_version &&
         mutation != Mutation::empty && mutation != Mutation::bom;
}

How read_corrupt(const Map& map, Values& values) {
  Corrupt corrupt;
  auto& mutations = corrupt.mutations;
  if (const auto* listed = map.find("mutations")) {
    for (const auto* item : yaml::one_or_many(*listed)) {
      const auto mutation = values.word<Mutation>(*item, "mutation");
      if (std::ranges::count(mutations, mutation) > 0)
        fail(item->place, as_written(*item) + " is listed twice", "use \"trials\" to repeat it");
      mutations.push_back(mutation);
    }
    if (mutations.empty())
      fail(listed->place, "\"mutations\" is empty", "remove it to try all that apply");
    if (std::ranges::count(mutations, Mutation::wrong_schema_version) == 0)
      map.refuse("version_field", "\"version_field\" has no effect on these mutations",
                 "add wrong-schema-version, or remove it");
    if (std::ranges::none_of(mutations, changes_a_field))
      map.refuse("field", "\"field\" has no effect on these mutations",
                 "add missing-field or wrong-type, or remove it");
  }
  if (const auto* node = map.find("version_field"))
    corrupt.version_field = values.json_pointer(*node);
  if (const auto* node = map.find("field")) corrupt.field = values.json_pointer(*node);
  return corrupt;
}

How read_credential(const Map& map, Values& values) {
  Credential credential;
  if (const auto* mode = map.find("mode"))
    credential.mode = values.word<Credential::Mode>(*mode, "mode");
  return credential;
}

struct KindRow {
  FaultKind kind;
  std::string_view keys;
  bool may_target_task;
  How (*read)(const Map&, Values&);
};
constexpr std::array kinds{
    KindRow{FaultKind::outage, "mode status", false, read_outage},
    KindRow{FaultKind::latency, "delay jitter at", false, read_latency},
    KindRow{FaultKind::corrupt, "mutations version_field field", true, read_corrupt},
    KindRow{FaultKind::credential, "mode", false, read_credential},
};
static_assert(kinds.size() == std::variant_size_v<How>);
constexpr std::string_view planned_kinds = "rate-limit stream model duplicate restart network";
constexpr std::string_view common_keys = "kind target after count for";

const KindRow& read_kind(const Node& node, Values& values) {
  const auto* kind = node.find("kind");
  if (kind == nullptr) {
    std::string keys(common_keys);
    for (const auto& row : kinds) keys.append(" ").append(row.keys);
    kind = &Map(node, "a fault", node.is_map() ? keys : common_keys)
                .need("kind", "add one of: " + join(all_words<FaultKind>(), ", "));
  }
  return *std::ranges::find(kinds, values.word<FaultKind>(*kind, "fault kind", planned_kinds),
                            &KindRow::kind);
}

void check_killable(const Fault& fault, const Map& map, const Declared& declared) {
  for (const auto& dependency : declared.dependencies)
    if (glob_matches(fault.target.dependency, dependency.name) &&
        std::ranges::count(declared.services, dependency.name) == 0)
      fail(map.need("mode").place,
           fmt::format("there is no service called \"{}\" to kill", dependency.name),
           fmt::format("give its entry in \"services\" the key name: {}", dependency.name));
}

Fault read_fault(const Node& node, Values& values, const Declared& declared) {
  const auto& row = read_kind(node, values);
  const Map map(node, fmt::format("this {} fault", word(row.kind)),
                fmt::format("{} {}", common_keys, row.keys));
  const auto& target = map.need("target", "name a dependency, or a call to one");
  Fault fault;
  if (target.is_scalar() && equal_nocase(trim(values.text(target)), "task")) {
    if (!row.may_target_task)
      fail(target.place, fmt::format("the {} fault cannot target the task", word(row.kind)),
           "name a dependency, or a call to one");
    for (const auto* key : {"after", "count", "for"})
      map.refuse(key, fmt::format("\"{}\" has no effect with target: task", key),
                 "the task is corrupted once, as it is sent");
    fault.target.dependency = "task";
  } else {
    fault.target = read_pattern(target, values, declared);
  }
  fault.how = row.read(map, values);
  if (const auto* after = map.find("after")) fault.after = values.integer(*after, 0);
  if (const auto* count = map.find("count")) {
    map.refuse("for", "a fault has \"count\" or \"for\", not both", "remove one");
    fault.count = values.integer(*count, 1);
  }
  if (const auto* lasts = map.find("for")) fault.lasts = values.positive_duration(*lasts);
  if (fault.is_outage(Outage::Mode::kill)) check_killable(fault, map, declared);
  return fault;
}

}  // namespace

std::vector<const Node*> fault_nodes(const Node& experiment) {
  if (const auto* one = experiment.find("fault")) {
    if (one->is_list()) yaml::wrong_type(*one, "one fault", "call a list \"faults\"");
    return {one};
  }
  const auto& several = *experiment.find("faults");
  if (yaml::list(several).empty()) fail(several.place, "\"faults\" is empty", "add a fault");
  return yaml::one_or_many(several);
}

std::vector<Fault> read_faults(const Node& experiment, Values& values, const Declared& declared) {
  std::vector<Fault> faults;
  for (const auto* node : fault_nodes(experiment)) {
    faults.push_back(read_fault(*node, values, declared));
    if (std::ranges::count(faults, FaultKind::corrupt, &Fault::kind) > 1)
      fail(node->place, "an experiment can have only one corrupt fault",
           "give this one an experiment of its own");
  }
  return faults;
}

}  // namespace squall::plan
