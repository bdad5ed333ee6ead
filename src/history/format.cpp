#include "history/format.h"

#include <fmt/core.h>

#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/json_fields.h"

namespace squall::plan {

void fields(CallName& x, auto&& f) {
  f("dependency", x.dependency);
  f("verb", x.verb);
  f("path", x.path);
}

}  // namespace squall::plan

namespace squall::history {

void fields(DependencySetup& x, auto&& f) {
  f("name", x.name);
  f("protocol", x.protocol);
  f("upstream", x.upstream);
  f("env", x.env);
}

void fields(FaultSetup& x, auto&& f) {
  f("kind", x.kind);
  f("target", x.target);
  f("after", x.after);
  f("description", x.description);
}

void fields(EffectSetup& x, auto&& f) {
  f("call", x.call);
  f("min", x.min);
  f("max", x.max);
}

void fields(Setup& x, auto&& f) {
  f("name", x.name);
  f("question", x.question);
  f("fingerprint", x.fingerprint);
  f("seed", x.seed);
  f("trials", x.trials);
  f("expect", x.expect);
  f("dependencies", x.dependencies);
  f("faults", x.faults);
  f("load_per_second", x.load_per_second);
  f("gateway", x.gateway);
  f("shape", x.shape);
  f("queue_dependency", x.queue_dependency);
  f("queue", x.queue);
  f("deadline_us", x.deadline);
  f("objective_us", x.objective);
  f("settle_us", x.settle);
  f("max_attempts", x.max_attempts);
  f("effects", x.effects);
  f("declares_success", x.declares_success);
  f("declares_failure", x.declares_failure);
  f("declares_warning", x.declares_warning);
  f("declares_verify", x.declares_verify);
  f("declares_reset", x.declares_reset);
  f("claims_in_output", x.claims_in_output);
}

void fields(Header& x, auto&& f) {
  f("version", x.version);
  f("run", x.run);
  f("seed", x.seed);
  f("started", x.started);
  f("by", x.by);
  f("commit", x.commit);
  f("experiments", x.experiments);
}

void fields(ExperimentStart& x, auto&& f) { f("name", x.name); }
void fields(TrialEnd& /*unused*/, auto&& /*unused*/) {}
void fields(Lifted& /*unused*/, auto&& /*unused*/) {}
void fields(Output& x, auto&& f) { f("lines", x.lines); }

void fields(ExperimentEnd& x, auto&& f) {
  f("stopped_by", x.stopped_by);
  f("aborted", x.aborted);
}

void fields(TrialStart& x, auto&& f) {
  f("number", x.number);
  f("purpose", x.purpose);
}

void fields(TaskStart& x, auto&& f) {
  f("group", x.group);
  f("variant", x.variant);
  f("corrupt_payload", x.corrupt_payload);
  f("must_reject", x.must_reject);
  f("live", x.live);
  f("fronted", x.fronted);
  f("duplicated", x.duplicated);
}

void fields(TaskClose& x, auto&& f) {
  f("settled", x.settled);
  f("cut_short", x.cut_short);
}

void fields(QueueStep& x, auto&& f) {
  f("kind", x.kind);
  f("acks", x.acks);
}

void fields(CallStart& x, auto&& f) {
  f("call", x.call);
  f("name", x.name);
  f("role", x.role);
  f("write", x.write);
  f("effects", x.effects);
  f("targets", x.targets);
  f("fallback", x.fallback);
  f("exact", x.exact);
  f("likeness", x.normalized_digest);
  f("route", x.route);
  f("repeat_key", x.repeat_key);
  f("refers", x.refers);
  f("within", x.within);
  f("credential", x.credential);
  f("sdk_retry", x.sdk_retry);
  f("sdk_timeout_us", x.sdk_timeout);
  f("mangled", x.mangled);
  f("opaque", x.opaque);
}

// `mode` is two members of the line, which to_line and event_from see to.
void fields(FaultFired& x, auto&& f) {
  f("call", x.call);
  f("fault", x.fault);
  f("blind", x.blind);
}

void fields(Answered& x, auto&& f) {
  f("call", x.call);
  f("status", x.status);
  f("result", x.result);
  f("ids", x.ids);
  f("tokens", x.tokens);
  f("streamed", x.streamed);
}

void fields(CallEnd& x, auto&& f) {
  f("call", x.call);
  f("outcome", x.outcome);
  f("status", x.status);
  f("forwarded", x.forwarded);
  f("retry_after_us", x.retry_after);
  f("due_in_us", x.due_in);
  f("detail", x.detail);
  f("stream_cut", x.stream_cut);
  f("untrusted", x.untrusted);
}

void fields(Signal& x, auto&& f) {
  f("kind", x.kind);
  f("source", x.source);
  f("text", x.text);
  f("likeness", x.normalized_digest);
  f("line", x.line);
  f("took_us", x.took);
}

void fields(OutputLine& x, auto&& f) {
  f("number", x.number);
  f("text", x.text);
  f("likeness", x.normalized_digest);
}

void fields(Exit& x, auto&& f) {
  f("code", x.code);
  f("signal", x.signal);
  f("crash", x.crash);
  f("report_from", x.report_from);
  f("report", x.report);
  f("restarted", x.restarted);
  f("injected", x.injected);
}

void fields(Answer& x, auto&& f) {
  f("status", x.status);
  f("likeness", x.normalized_digest);
  f("excerpt", x.excerpt);
}

void fields(Verify& x, auto&& f) {
  f("result", x.result);
  f("detail", x.detail);
}

void fields(Carried& x, auto&& f) {
  f("from", x.from);
  f("by", x.by);
  f("part", x.part);
  f("labelled", x.labelled);
}

void fields(Gap& x, auto&& f) {
  f("reason", x.reason);
  f("advice", x.advice);
  f("kind", x.kind);
}

namespace {

namespace bj = boost::json;

// In the order of Body.
enum class Type {};
constexpr std::string_view words(Type /*unused*/) {
  return "experiment-start experiment-end trial-start trial-end task-start task-close queue "
         "call-start fault answered call-end signal output exit answer verify lifted gap carried";
}

// squall writes the members in order, so one pass reads them with no search for each.
template <class T>
void read_members(const bj::value& from, T& body) {
  const auto& members = from.get_object();
  const auto* next = members.begin();
  const auto at = [&](std::string_view name) {
    return next != members.end() && std::string_view(next->key()) == name;
  };
  for (const std::string_view name : {"seq", "t_us", "task", "type"})
    if (at(name)) ++next;
  fields(body, [&](std::string_view name, auto& member) {
    if (at(name)) json::read((next++)->value(), member, name);
  });
  if (next != members.end()) json::read(from, body);
}

template <std::size_t index = 0>
void read_body(const bj::value& from, std::size_t type, Body& body) {
  if constexpr (index < std::variant_size_v<Body>) {
    if (type == index)
      read_members(from, body.emplace<index>());
    else
      read_body<index + 1>(from, type, body);
  }
}

bj::value parse_object(std::string_view line, bj::storage_ptr storage = {}) {
  bj::error_code error;
  auto value = bj::parse(line, error, std::move(storage));
  if (error || !value.is_object()) throw UsageError("not a JSON object");
  return value;
}

template <class T>
T required(const bj::value& object, std::string_view key) {
  const auto* found = object.get_object().if_contains(key);
  if (found == nullptr) throw UsageError(fmt::format("\"{}\" is missing", key));
  T value{};
  json::read(*found, value, key);
  return value;
}

void refuse_negative_counts(const Setup& setup) {
  if (setup.trials < 0) json::wrong_type("trials");
  if (setup.max_attempts < 0) json::wrong_type("max_attempts");
  for (const auto& fault : setup.faults)
    if (fault.after < 0) json::wrong_type("after");
  if (!setup.effects) return;
  for (const auto& effect : *setup.effects)
    if (effect.min < 0 || effect.max < 0) json::wrong_type(effect.min < 0 ? "min" : "max");
}

// Such members read back as they were without being written.
bool says_nothing(const bj::value& value) {
  return value.is_null() || (value.is_bool() && !value.get_bool()) ||
         (value.is_string() && value.get_string().empty()) ||
         (value.is_array() && value.get_array().empty());
}

}  // namespace

std::string to_line(const Header& header) { return bj::serialize(json::write(header)); }

std::string to_line(const Event& event) {
  bj::object line;
  line["seq"] = event.seq;
  line["t_us"] = event.t.count();
  line["task"] = event.task.empty() ? bj::value() : json::write(event.task);
  line["type"] = word(static_cast<Type>(event.body.index()));
  auto body = std::visit([](const auto& known) { return json::write(known); }, event.body);
  for (auto& member : body.get_object())
    if (!says_nothing(member.value())) line[member.key()] = std::move(member.value());
  if (const auto* fault = std::get_if<FaultFired>(&event.body)) {
    line["kind"] = word(kind_of(fault->mode));
    line["mode"] = word_of(fault->mode);
  }
  return bj::serialize(line);
}

Header header_from(std::string_view line) {
  const auto value = parse_object(line);
  const auto version = required<int>(value, "version");
  if (version < 1) json::wrong_type("version");
  if (version > format_version)
    throw UsageError(fmt::format("its format is {}, and this squall reads up to {}; upgrade squall",
                                 version, format_version));
  required<std::string>(value, "run");
  Header header;
  json::read(value, header);
  for (const auto& setup : header.experiments) refuse_negative_counts(setup);
  return header;
}

Event event_from(std::string_view line, Migration* migration) {
  std::array<unsigned char, 4096> room;
  bj::monotonic_resource memory(room.data(), room.size());
  auto value = parse_object(line, &memory);
  if (migration != nullptr) migration->upgrade(value.get_object());
  Event event{.seq = required<std::uint64_t>(value, "seq"), .t = required<Duration>(value, "t_us")};
  if (const auto* task = value.get_object().if_contains("task");
      task != nullptr && !task->is_null())
    json::read(*task, event.task, "task");
  read_body(value, static_cast<std::size_t>(required<Type>(value, "type")), event.body);
  if (auto* fault = std::get_if<FaultFired>(&event.body)) {
    const auto mode =
        mode_from(required<plan::FaultKind>(value, "kind"), required<std::string>(value, "mode"));
    if (!mode) json::wrong_type("mode");
    fault->mode = *mode;
  }
  return event;
}

}  // namespace squall::history
