#include "gateway/api.h"

#include <boost/json/serialize.hpp>

#include "base/json_fields.h"

namespace squall::gateway {

void fields(Request& x, auto&& f) {
  f("by", x.by);
  f("commit", x.commit);
  f("fingerprint", x.fingerprint);
  f("seed", x.seed);
  f("dry_run", x.dry_run);
}

void fields(DependencyState& x, auto&& f) {
  f("name", x.name);
  f("listen", x.listen);
  f("upstream", x.upstream);
  f("calls", x.calls);
  f("examined", x.examined);
  f("keyed_share", x.keyed_share);
}

void fields(Arming& x, auto&& f) {
  f("experiment", x.experiment);
  f("question", x.question);
  f("run", x.run);
  f("seed", x.seed);
  f("faults", x.faults);
  f("reach", x.reach);
  f("stops", x.stops);
  f("replicas", x.replicas);
  f("dependencies", x.dependencies);
}

void fields(ArmedState& x, auto&& f) {
  f("experiment", x.experiment);
  f("run", x.run);
  f("state", x.state);
  f("by", x.by);
  f("since", x.since);
  f("left_ms", x.left);
  f("max_tasks", x.max_tasks);
  f("treated", x.treated);
  f("controls", x.controls);
  f("open", x.open);
  f("bad", x.bad);
  f("faults_fired", x.faults_fired);
  f("stopped_by", x.stopped_by);
}

void fields(State& x, auto&& f) {
  f("version", x.version);
  f("started", x.started);
  f("draining", x.draining);
  f("armed", x.armed);
  f("dependencies", x.dependencies);
}

void fields(Halted& x, auto&& f) { f("halted", x.halted); }
void fields(Keys& x, auto&& f) { f("keys", x.keys); }
void fields(TaskIds& x, auto&& f) { f("ids", x.ids); }
void fields(Failure& x, auto&& f) { f("error", x.error); }

template <class Body>
std::string to_json(const Body& body) {
  return boost::json::serialize(json::write(body)) + "\n";
}

template <class Body>
Body from_json(std::string_view text) {
  return json::from_text<Body>(text, "the body");
}

void refuse_unknown_keys(std::string_view text) {
  const auto known = json::write(from_json<Request>(text));
  const auto given = boost::json::parse(text);
  for (const auto& member : given.as_object())
    if (!known.as_object().contains(member.key()))
      throw UsageError("unknown key \"" + printable(shorten(member.key(), 100)) + "\"");
}

template std::string to_json(const Request&);
template std::string to_json(const Arming&);
template std::string to_json(const ArmedState&);
template std::string to_json(const State&);
template std::string to_json(const Halted&);
template std::string to_json(const Keys&);
template std::string to_json(const TaskIds&);
template std::string to_json(const Failure&);
template Request from_json(std::string_view);
template Arming from_json(std::string_view);
template ArmedState from_json(std::string_view);
template State from_json(std::string_view);
template Halted from_json(std::string_view);
template Keys from_json(std::string_view);
template TaskIds from_json(std::string_view);
template Failure from_json(std::string_view);

}  // namespace squall::gateway
