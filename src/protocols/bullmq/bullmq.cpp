#include "protocols/bullmq/bullmq.h"

#include <algorithm>
#include <span>

#include "base/text.h"

namespace squall::protocols::bullmq {
namespace {

using Kind = QueueCommand::Kind;
using Words = std::span<const std::string>;

struct Script {
  Words keys;
  Words values;

  bool has(std::string_view end) const {
    return std::ranges::any_of(keys, [&](const auto& key) { return key.ends_with(end); });
  }
  bool key_is(std::size_t index, std::string_view end) const {
    return index < keys.size() && keys[index].ends_with(end);
  }
};

std::string prefix_of(const std::string& key) { return key.substr(0, key.rfind(':') + 1); }

// A queue's name holds no colon.
void describe(Request& request, std::string verb, Kind kind, const std::string& prefix,
              Message job) {
  const auto stem = prefix.substr(0, prefix.size() - 1);
  request.verb = std::move(verb);
  request.path = job.queue = stem.substr(stem.rfind(':') + 1);
  request.body = job.id + job.bytes;
  job.carrier = &carrier;
  job.key = prefix;
  request.queue = {
      .kind = kind, .queues = {job.queue}, .messages = {job}, .carrier = &carrier, .acks = true};
}

// The job whose own key the script is given.
std::string job_in(const Script& script, const std::string& prefix) {
  for (const auto& value : script.values)
    if (std::ranges::count(script.keys, prefix + value) > 0 ||
        (!value.empty() && std::ranges::count(script.values, prefix + value) > 0))
      return value;
  return "";
}

bool recognise_script(const Script& script, Request& request) {
  const auto prefix = prefix_of(script.keys.front());
  const auto& values = script.values;
  const bool takes = script.key_is(0, ":wait") && script.key_is(1, ":active");
  const bool gives_back =
      script.key_is(0, ":active") || (script.key_is(0, ":marker") && script.key_is(1, ":active"));
  if (script.has(":id") && script.has(":events") && values.size() == 3) {
    describe(request, "add", Kind::push, prefix, {.bytes = values[1]});
  } else if (takes && script.has(":limiter") && values.size() == 3) {
    describe(request, "take", Kind::receive, prefix, {});
  } else if (takes && values.size() > 5 && script.has(":metrics:" + values[4])) {
    const bool failed = values[4] == "failed";
    describe(request, failed ? "fail" : "complete", failed ? Kind::failed : Kind::ack, prefix,
             {.id = values[0]});
  } else if (gives_back && script.has(":stalled") && !job_in(script, prefix).empty()) {
    describe(request, "retry", Kind::requeue, prefix, {.id = job_in(script, prefix)});
  } else {
    return false;
  }
  return true;
}

}  // namespace

void recognise(const std::vector<std::string>& arguments, Request& request) {
  const auto& key = request.path;
  bool its_own = key.starts_with("bull:") || key.starts_with("{bull}:") ||
                 (request.verb == "BZPOPMIN" && key.ends_with(":marker"));
  if (request.verb.starts_with("EVAL") && arguments.size() > 3) {
    const auto rest = Words(arguments).subspan(3);
    const auto count = std::min(parse_number<std::size_t>(arguments[2]).value_or(0), rest.size());
    const Script script{rest.first(count), rest.subspan(count)};
    if (count > 0 && recognise_script(script, request)) return;
    its_own = its_own || script.has(":stalled") || (script.has(":meta") && script.has(":events")) ||
              (count == 2 && script.keys[1] == script.keys[0] + ":logs");
  }
  // A list or stream of the user's own may have such a name.
  request.housekeeping =
      request.housekeeping || (its_own && (!request.queue || key.ends_with(":events")));
}

void read_reply(const QueueCommand& command, const Resp& reply, Reply& result) {
  if (reply.type == ':' && reply.text.starts_with('-')) {
    result.result = Reply::Result::refused;
    result.failed = true;
    result.detail = reply.text;
    return;
  }
  auto job = command.messages.front();
  if (command.kind == Kind::push) job.id = reply.text;
  if (command.kind != Kind::receive) result.messages = {job};
  // [[field, value, …], id, 0, 0]. A script that ends one job may hand over the next.
  if (reply.items.size() < 2 || reply.items[0].items.empty()) return;
  job.id = reply.items[1].text;
  const auto& fields = reply.items[0].items;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2)
    if (fields[i].text == "data") job.bytes = fields[i + 1].text;
  (command.kind == Kind::receive ? result.messages : result.next).push_back(std::move(job));
}

// A producer that chooses its ids may have been given the id of a job that was there before.
std::vector<std::string> removal(const Message& job, const std::string& mark) {
  constexpr const char* script = R"(
local prefix, id = ARGV[1], ARGV[2]
local data, deid = unpack(redis.call('HMGET', KEYS[1], 'data', 'deid'))
if not data or (data ~= ARGV[3] and not string.find(data, ARGV[4], 1, true)) then return 0 end
for _, name in ipairs({'wait', 'paused', 'active'}) do redis.call('LREM', prefix .. name, 0, id) end
for _, name in ipairs({'delayed', 'prioritized', 'waiting-children', 'completed', 'failed'}) do
  redis.call('ZREM', prefix .. name, id)
end
redis.call('SREM', prefix .. 'stalled', id)
if deid and redis.call('GET', prefix .. 'de:' .. deid) == id then
  redis.call('DEL', prefix .. 'de:' .. deid)
end
return redis.call('DEL', KEYS[1], KEYS[1] .. ':lock', KEYS[1] .. ':logs'))";
  return {"EVAL", script, "1", job.key + job.id, job.key, job.id, job.bytes, mark};
}

}  // namespace squall::protocols::bullmq
