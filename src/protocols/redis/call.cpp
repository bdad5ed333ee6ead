#include "protocols/redis/call.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/limits.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/bullmq/bullmq.h"
#include "protocols/celery/celery.h"
#include "protocols/redis/commands.h"

namespace squall::protocols {
namespace {

using Arguments = std::vector<std::string>;
using Kind = QueueCommand::Kind;

bool is_in(std::string_view verb, std::string_view verbs) {
  return std::ranges::count(split(verbs, ' '), verb) > 0;
}

// The arguments from `first` up to `last`, as far as there are any.
Arguments slice(const Arguments& all, std::size_t first, std::size_t last = std::string::npos) {
  last = std::min(last, all.size());
  const auto part = std::span(all).subspan(std::min(first, last), last - std::min(first, last));
  return {part.begin(), part.end()};
}

std::string nth(const Arguments& all, std::size_t index) {
  return index < all.size() ? all[index] : "";
}

std::size_t position(const Arguments& all, std::string_view keyword, std::size_t from = 1) {
  while (from < all.size() && !equal_nocase(all[from], keyword)) ++from;
  return from;
}

std::optional<QueueCommand> list_receive(const std::string& verb, const Arguments& a) {
  const auto left_at = [&](std::size_t index) { return equal_nocase(nth(a, index), "LEFT"); };
  if (is_in(verb, "LPOP RPOP"))
    return QueueCommand{.queues = slice(a, 1, 2), .pops_left = verb == "LPOP"};
  if (is_in(verb, "BLPOP BRPOP"))
    return QueueCommand{.queues = slice(a, 1, a.size() - 1), .pops_left = verb == "BLPOP"};
  if (is_in(verb, "LMOVE BLMOVE RPOPLPUSH BRPOPLPUSH"))
    return QueueCommand{.queues = slice(a, 1, 2), .pops_left = left_at(3), .moves_to = nth(a, 2)};
  if (!is_in(verb, "LMPOP BLMPOP")) return std::nullopt;
  const std::size_t first = verb == "LMPOP" ? 2 : 3;
  const std::size_t end = first + parse_number<std::uint16_t>(nth(a, first - 1)).value_or(0);
  return QueueCommand{.queues = slice(a, first, end), .pops_left = left_at(end)};
}

std::optional<QueueCommand> stream_receive(const std::string& verb, const Arguments& a) {
  if (is_in(verb, "XAUTOCLAIM XCLAIM"))
    return QueueCommand{
        .queues = slice(a, 1, 2), .stream = true, .group = nth(a, 2), .reclaims = true};
  if (!is_in(verb, "XREAD XREADGROUP")) return std::nullopt;
  const bool grouped = verb == "XREADGROUP";
  const auto keys = std::min(position(a, "STREAMS", grouped ? 4 : 1) + 1, a.size());
  const bool acks = grouped && position(a, "NOACK", 4) >= keys;
  return QueueCommand{.queues = slice(a, keys, keys + (a.size() - keys) / 2),
                      .stream = true,
                      .group = acks ? nth(a, 2) : ""};
}

// XADD's options come before the entry's id, and its fields after.
std::size_t entry_id_position(const Arguments& a) {
  for (std::size_t at = 2;;) {
    const auto word = upper(nth(a, at));
    if (is_in(word, "NOMKSTREAM KEEPREF DELREF ACKED"))
      at += 1;
    else if (is_in(word, "MAXLEN MINID LIMIT"))
      at += is_in(nth(a, at + 1), "= ~") ? 3 : 2;
    else
      return at;
  }
}

std::optional<QueueCommand> push_or_ack(const std::string& verb, const Arguments& a) {
  const auto key = nth(a, 1);
  QueueCommand command{.kind = Kind::push, .queues = {key}, .stream = verb.starts_with('X')};
  if (is_in(verb, "LPUSH RPUSH LPUSHX RPUSHX")) {
    for (const auto& value : slice(a, 2)) command.messages.push_back({key, "", value});
  } else if (verb == "XADD") {
    command.messages.push_back({key, "", join(slice(a, entry_id_position(a) + 1), "\n")});
  } else if (verb == "LREM") {
    command.kind = Kind::ack;
    command.messages.push_back({key, "", nth(a, 3)});
  } else if (is_in(verb, "XACK XDEL")) {
    command.kind = Kind::ack;
    for (const auto& id : slice(a, verb == "XACK" ? 3 : 2)) command.messages.push_back({key, id});
  } else if (verb == "XACKDEL") {
    command.kind = Kind::ack;
    for (const auto& id : slice(a, position(a, "IDS", 3) + 2))
      command.messages.push_back({key, id});
  } else {
    return std::nullopt;
  }
  return command;
}

void add_entries(const std::string& stream, const Resp& entries, std::vector<Message>& messages) {
  for (const auto& entry : entries.items) {
    // A deleted entry that is still pending has no fields.
    if (entry.items.size() < 2 || entry.items[1].is_nil()) continue;
    Arguments fields;
    for (const auto& field : entry.items[1].items) fields.push_back(field.text);
    messages.push_back({stream, entry.items[0].text, join(fields, "\n")});
  }
}

void add_values(const std::string& list, const Resp& values, std::vector<Message>& messages) {
  if (values.type == '$') messages.push_back({list, "", values.text});
  for (const auto& value : values.items) messages.push_back({list, "", value.text});
}

std::vector<Message> delivered(const Request& request, const Resp& reply) {
  std::vector<Message> messages;
  const auto& verb = request.verb;
  const auto& items = reply.items;
  if (is_in(verb, "BLPOP BRPOP LMPOP BLMPOP")) {
    if (items.size() == 2) add_values(items[0].text, items[1], messages);
  } else if (!request.queue->stream) {
    add_values(request.path, reply, messages);
  } else if (verb == "XCLAIM") {
    add_entries(request.path, reply, messages);
  } else if (verb == "XAUTOCLAIM") {
    if (items.size() >= 2) add_entries(request.path, items[1], messages);
  } else if (reply.type == '%') {
    for (std::size_t i = 0; i + 1 < items.size(); i += 2)
      add_entries(items[i].text, items[i + 1], messages);
  } else {
    for (const auto& stream : items)
      if (stream.items.size() == 2) add_entries(stream.items[0].text, stream.items[1], messages);
  }
  return messages;
}

void add_texts(const Resp& reply, std::string& texts) {
  if (reply.type == '$' && !reply.text.empty() && texts.size() < limits::key_search_bytes)
    texts += reply.text.substr(0, limits::key_search_bytes) + "\n";
  for (const auto& item : reply.items) add_texts(item, texts);
}

// A conditional write that changed nothing.
bool condition_failed(const Request& request, const Resp& reply) {
  if (request.verb == "SET") return reply.is_nil() && !contains_nocase(request.body, "\nGET");
  if (request.verb == "XADD") return reply.is_nil();
  return is_in(request.verb, "SETNX HSETNX MSETNX LPUSHX RPUSHX") && reply.text == "0";
}

// Redis keeps what a script wrote before it failed. It names the script in an error from within it.
bool may_follow_writes(const std::string& error) {
  static const Regex before_running(
      "^(NOSCRIPT|BUSY|LOADING|NOAUTH|NOPERM|MOVED|ASK|CROSSSLOT|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|"
      "EXECABORT) |^discarded$|^ERR (Function not found|Number of keys|wrong number of arguments)");
  return !error.starts_with("ERR Error compiling script") &&
         (!before_running.found_in(error) || contains(error, "script: ") ||
          contains(error, "@user_"));
}

bool sets_expiry(const std::string& verb, const Arguments& arguments) {
  const auto is_option = [](const std::string& word) {
    return is_in(upper(word), "EX PX EXAT PXAT");
  };
  return contains(verb, "EXPIRE") || is_in(verb, "SETEX PSETEX GETEX") ||
         (verb == "SET" && std::ranges::any_of(slice(arguments, 3), is_option));
}

Unseen unseen_cluster() {
  return {"this is a Redis Cluster, whose clients call its nodes directly, past squall",
          "Run the experiment against a single Redis server, with a client that is not in cluster "
          "mode."};
}

}  // namespace

Request describe_command(const Arguments& arguments, int database) {
  Request request{.verb = upper(nth(arguments, 0))};
  const auto& verb = request.verb;
  request.housekeeping =
      is_in(verb,
            "PING ECHO HELLO AUTH SELECT CLIENT INFO COMMAND CONFIG QUIT RESET TIME "
            "MULTI EXEC DISCARD WATCH UNWATCH SCRIPT READONLY XGROUP CLUSTER ASKING WAIT");
  request.asks_for_peers =
      verb == "CLUSTER" && is_in(upper(nth(arguments, 1)), "SLOTS SHARDS NODES");
  if (verb == "AUTH" || (verb == "HELLO" && position(arguments, "AUTH") < arguments.size())) {
    request.grant = "auth";
    request.credential =
        verb == "AUTH" ? arguments.back() : nth(arguments, position(arguments, "AUTH") + 2);
    request.secrets = {request.credential};
  }
  if (request.housekeeping) return request;

  request.queue = list_receive(verb, arguments);
  if (!request.queue) request.queue = stream_receive(verb, arguments);
  if (!request.queue) request.queue = push_or_ack(verb, arguments);
  const bool script = is_in(verb, "EVAL EVALSHA FCALL");
  const bool has_key_count = script || is_in(verb, "EVAL_RO EVALSHA_RO FCALL_RO");
  request.path = request.queue   ? nth(request.queue->queues, 0)
                 : has_key_count ? (nth(arguments, 2) == "0" ? "" : nth(arguments, 3))
                                 : nth(arguments, 1);
  request.body = join(slice(arguments, 1), "\n");
  request.timed_by_server =
      script || sets_expiry(verb, arguments) || (request.queue && !request.queue->group.empty());
  if (request.queue && request.queue->kind == QueueCommand::Kind::receive)
    request.queue->waits_for_ever =
        is_in(verb, "BLPOP BRPOP BLMOVE BRPOPLPUSH") && arguments.back() == "0";
  request.write = flag_of(verb) != CommandFlag::read_only;
  request.access_known = flag_of(verb) != CommandFlag::none;
  if (is_in(verb, "SET SETEX PSETEX SETNX DEL UNLINK EXPIRE"))
    request.repeat_key = verb + " " + request.path;
  else if (is_in(verb, "MSET HSET HMSET HSETNX HDEL SADD SREM ZADD ZREM XACK XACKDEL XDEL"))
    request.repeat_key = verb + " " + request.body;
  celery::recognise(arguments, request);
  bullmq::recognise(arguments, request);
  if (auto& queue = request.queue) {
    queue->database = database;
    queue->blocks = verb.starts_with('B');
    queue->plain_pop = is_in(verb, "LPOP RPOP");
    if (queue->carrier->has_envelope) queue->library = queue->carrier;
    if (celery::polls_priorities(*queue)) queue->library = &celery::on_redis;
  }
  // A client sends a script's text once, and its digest after that.
  if (!request.queue && !request.housekeeping &&
      (script || is_in(verb, "SPOP ZMPOP ZPOPMIN ZPOPMAX BZMPOP BZPOPMIN BZPOPMAX")))
    request.work_source = {(verb.starts_with("EVAL") ? "EVAL" : verb) + " " + request.path, script};
  if (script && request.work_source)
    request.script = {verb == "EVAL" ? nth(arguments, 1) : "", slice(arguments, 3)};
  return request;
}

Reply describe_reply(const Request& request, const Resp& reply) {
  Reply result;
  if (reply.is_error()) {
    result.result = request.script && may_follow_writes(reply.text) ? Reply::Result::unknown
                                                                    : Reply::Result::refused;
    result.failed = true;
    // A script's error may begin with anything, a user's data included.
    static const Regex code(
        "^(ERR|OOM|ASK|MOVED|LOADING|READONLY|MISCONF|TRYAGAIN|CROSSSLOT|EXECABORT|"
        "UNBLOCKED|(CLUSTER|MASTER)DOWN|BUSY(KEY|GROUP)?|WRONG(TYPE|PASS)|"
        "NO(AUTH|PERM|SCRIPT|GROUP|PROTO|REPLICAS))$");
    const auto first_word = reply.text.substr(0, reply.text.find(' '));
    result.detail = code.found_in(first_word) ? first_word : "error";
    if (is_in(first_word, "MOVED ASK")) result.unseen = unseen_cluster();
    return result;
  }
  if (request.asks_for_peers) result.unseen = unseen_cluster();
  if (condition_failed(request, reply)) result.result = Reply::Result::refused;
  auto copy = reply;
  if (const auto* payload = payload_of(copy)) result.body = payload->text;
  if (!request.queue) {
    add_texts(reply, result.texts);
    return result;
  }
  if (request.queue->carrier == &bullmq::carrier) {
    bullmq::read_reply(*request.queue, reply, result);
  } else if (request.queue->kind == Kind::receive) {
    result.messages = delivered(request, reply);
    if (request.verb == "BRPOP") std::ranges::for_each(result.messages, celery::open_envelope);
  } else if (request.verb == "XACKDEL") {
    // It answers for each id, with -1 where it found none.
    const auto& named = request.queue->messages;
    for (std::size_t i = 0; i < std::min(named.size(), reply.items.size()); ++i)
      if (reply.items[i].text != "-1") result.messages.push_back(named[i]);
  } else if (reply.type != ':' || reply.text != "0") {
    result.messages = request.queue->messages;
    if (request.verb == "XADD") result.messages.front().id = reply.text;
  }
  return result;
}

bool may_block(std::string_view bytes) {
  // "*3\r\n$5\r\nBLPOP"
  const auto length = bytes.substr(0, 16).find('$');
  const auto end = bytes.substr(0, 24).find('\n', length);
  if (end == std::string_view::npos || end + 2 >= bytes.size()) return true;
  const auto start = bytes.substr(end + 1, 2);
  return equal_nocase(start, "BL") || equal_nocase(start, "BR") || equal_nocase(start, "XR");
}

bool ends_pairing(std::string_view verb) { return verb == "MONITOR" || verb.ends_with("SYNC"); }

Resp* payload_of(Resp& reply) {
  if (reply.type == '$') return &reply;
  for (auto item = reply.items.rbegin(); item != reply.items.rend(); ++item)
    if (auto* payload = payload_of(*item)) return payload;
  return nullptr;
}

}  // namespace squall::protocols
