#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "loader/sections.h"
#include "plan/applies.h"

namespace squall::loader {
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

How read_rate_limit(const Map& map, Values& values) {
  RateLimit limit;
  if (const auto* mode = map.find("mode")) limit.mode = values.word<RateLimit::Mode>(*mode, "mode");
  if (limit.mode == RateLimit::Mode::quota)
    map.refuse("retry_after", "a spent quota names no wait", "remove it, or use mode: rate");
  if (const auto* wait = map.find("retry_after")) limit.retry_after = values.duration(*wait);
  return limit;
}

How read_stream(const Map& map, Values& values) {
  Stream stream;
  if (const auto* mode = map.find("mode")) stream.mode = values.word<Stream::Mode>(*mode, "mode");
  if (const auto* events = map.find("after_events"))
    stream.after_events = values.integer(*events, 0);
  return stream;
}

How read_model(const Map& map, Values& values) {
  const auto& mode = map.need("mode", "add one of: " + join(all_words<Model::Mode>(), ", "));
  return Model{values.word<Model::Mode>(mode, "mode")};
}

How read_network(const Map& map, Values& values) {
  Network network;
  if (const auto* node = map.find("bandwidth")) network.bandwidth = values.bandwidth(*node);
  if (const auto* node = map.find("slice")) network.slice = values.size(*node, 1);
  if (const auto* node = map.find("limit_bytes")) network.limit_bytes = values.size(*node, 0);
  if (const auto* node = map.find("slow_close"))
    network.slow_close = values.positive_duration(*node);
  if (!network.slice && !network.limit_bytes && !network.slow_close)
    map.need("bandwidth", "give it bandwidth, slice, limit_bytes or slow_close");
  return network;
}

template <class Plain>
How read_plain(const Map& /*map*/, Values& /*values*/) {
  return Plain{};
}

enum class Targets { calls, task, either };

struct KindRow {
  FaultKind kind;
  std::string_view keys;
  Targets targets;
  How (*read)(const Map&, Values&);
};
constexpr std::array kinds{
    KindRow{FaultKind::outage, "mode status", Targets::calls, read_outage},
    KindRow{FaultKind::latency, "delay jitter at", Targets::calls, read_latency},
    KindRow{FaultKind::corrupt, "mutations version_field field", Targets::either, read_corrupt},
    KindRow{FaultKind::credential, "mode", Targets::calls, read_credential},
    KindRow{FaultKind::rate_limit, "mode retry_after", Targets::calls, read_rate_limit},
    KindRow{FaultKind::stream, "mode after_events", Targets::calls, read_stream},
    KindRow{FaultKind::model, "mode", Targets::calls, read_model},
    KindRow{FaultKind::duplicate, "", Targets::task, read_plain<Duplicate>},
    KindRow{FaultKind::restart, "", Targets::calls, read_plain<Restart>},
    KindRow{FaultKind::network, "bandwidth slice limit_bytes slow_close", Targets::calls,
            read_network},
};
static_assert(kinds.size() == std::variant_size_v<How>);
constexpr std::string_view common_keys = "kind target after count for";

const KindRow& read_kind(const Node& node, Values& values) {
  const auto* kind = node.find("kind");
  if (kind == nullptr) {
    std::string keys(common_keys);
    for (const auto& row : kinds)
      if (!row.keys.empty()) keys.append(" ").append(row.keys);
    kind = &Map(node, "a fault", node.is_map() ? keys : common_keys)
                .need("kind", "add one of: " + join(all_words<FaultKind>(), ", "));
  }
  return *std::ranges::find(kinds, values.word<FaultKind>(*kind, "fault kind"), &KindRow::kind);
}

void check_killable(const Fault& fault, const Map& map, const Declared& declared) {
  for (const auto& dependency : declared.dependencies)
    if (glob_matches(fault.target.dependency, dependency.name) && !dependency.command &&
        std::ranges::count(declared.services, dependency.name) == 0)
      fail(map.need("mode").place,
           fmt::format("there is no service called \"{}\" to kill", dependency.name),
           fmt::format("give its entry in \"services\" the key name: {}", dependency.name));
}

void check_applies(const Fault& fault, const Map& map, const Declared& declared) {
  const bool by_mode = fault.kind() == FaultKind::outage;
  for (const auto& dependency : declared.dependencies) {
    if (!glob_matches(fault.target.dependency, dependency.name) || applies(fault, dependency))
      continue;
    const auto& culprit = map.need(by_mode ? "mode" : "kind");
    fail(culprit.place,
         fmt::format("{} cannot apply to \"{}\", whose protocol is {}{}", as_written(culprit),
                     dependency.name, dependency.protocol->name,
                     dependency.command ? " over stdio" : ""),
         "these can: " + join(applicable(dependency), ", "));
  }
}

Fault read_fault(const Node& node, Values& values, const Declared& declared) {
  const auto& row = read_kind(node, values);
  const Map map(node, fmt::format("this {} fault", word(row.kind)),
                trim(fmt::format("{} {}", common_keys, row.keys)));
  const auto& target =
      map.need("target", row.targets == Targets::task ? "write target: task"
                                                      : "name a dependency, or a call to one");
  Fault fault;
  if (target.is_scalar() && equal_nocase(trim(values.text(target)), "task")) {
    if (row.targets == Targets::calls)
      fail(target.place, fmt::format("the {} fault cannot target the task", word(row.kind)),
           "name a dependency, or a call to one");
    for (const auto* key : {"after", "count", "for"})
      map.refuse(key, fmt::format("\"{}\" has no effect with target: task", key),
                 "the task meets the fault once, as it is sent");
    fault.target.dependency = "task";
  } else {
    if (row.targets == Targets::task)
      fail(target.place, fmt::format("the {} fault can target only the task", word(row.kind)),
           "write target: task");
    fault.target = read_pattern(target, values, declared);
  }
  fault.how = row.read(map, values);
  if (const auto* after = map.find("after")) fault.after = values.integer(*after, 0);
  if (const auto* count = map.find("count")) {
    map.refuse("for", "a fault has \"count\" or \"for\", not both", "remove one");
    fault.count = values.integer(*count, 1);
  }
  if (const auto* lasts = map.find("for")) fault.lasts = values.positive_duration(*lasts);
  if (!fault.targets_task()) check_applies(fault, map, declared);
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

}  // namespace squall::loader
