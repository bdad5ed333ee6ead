#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/regex.h"
#include "base/time.h"
#include "base/url.h"
#include "plan/fault.h"
#include "plan/pattern.h"
#include "plan/verdict.h"
#include "protocols/protocol.h"

// The experiment file, validated and with ${VARIABLES} expanded. `{{task}}` is still in place in
// the payload, commands, variables and the service's URL and headers.
namespace squall::plan {

inline constexpr std::string_view task_placeholder = "{{task}}";

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Command {
  std::vector<std::string> arguments;  // a shell line is {"/bin/sh", "-c", line}
  std::string written;                 // as in the file, variables unexpanded: safe to print
};

struct Service {
  std::string name;  // may be empty
  Command command;
  Pairs env;
  std::optional<Address> ready;
};

// A model's recorded replies, which `squall run` gives in the upstream's place.
struct Replay {
  enum class Unrecorded { inconclusive, forward, record };
  std::string file;  // absolute
  Unrecorded unrecorded = Unrecorded::inconclusive;
};
constexpr std::string_view words(Replay::Unrecorded) { return "inconclusive forward record"; }

// PEM files; the paths are absolute.
struct Certificate {
  std::string cert;
  std::string key;
  std::string client_ca;  // of a listener: each client must show a certificate from these roots

  bool operator==(const Certificate&) const = default;
};

struct Dependency {
  std::string name;
  const protocols::Protocol* protocol = &protocols::http_protocol;  // never null
  Url upstream;
  std::vector<std::string> env;  // variables that get squall's URL
  std::optional<Address> listen;
  std::optional<Address> front;            // of the proxy that sends squall only its share
  std::optional<Certificate> client_cert;  // shown to the upstream
  std::optional<Certificate> tls;          // of the listener
  std::string ca;                  // absolute path of extra roots to verify the upstream with
  bool intercept = false;          // also reached through the agent's proxy variables
  std::optional<Command> command;  // of a stdio MCP server, which has no upstream
  std::optional<Replay> replay;

  // Whether it is part of the agent's own processes, with no upstream.
  bool is_local() const { return command || protocol->on_machine(); }
  // Whether nothing but `agent.capture` can lead the agent's calls to squall.
  bool needs_capture() const { return env.empty() && !listen && !intercept && !is_local(); }
  // For people: the upstream's origin, or the server's command.
  std::string where() const;
};

struct Agent {
  Command command;
  Pairs env;
  bool capture = false;    // its connections to a dependency's own address come to squall
  bool real_time = false;  // its waits are never skipped
  std::string workspace;   // absolute: the folder of which each trial gets a copy of its own
};

struct HttpEntry {
  Url url;  // `{{task}}` stands in it percent-encoded, as %7B%7Btask%7D%7D
  std::string method = "POST";
  Pairs headers;
  std::optional<Address> listen;
  std::optional<Address> front;
  std::optional<Certificate> client_cert;
  std::optional<Certificate> tls;
  std::string ca;
};

struct Queue {
  enum class Type { list, stream };
  std::string dependency;
  std::string name;
  Type type = Type::list;
  std::string dead_letter;
  std::string field = "data";
  std::optional<Command> enqueue;
  bool isolated = false;
};
constexpr std::string_view words(Queue::Type) { return "list stream"; }

struct Signal {
  std::optional<Regex> output;
  std::optional<Regex> answer;  // as `output`, but no log line can match
  std::vector<CallPattern> calls;
  std::optional<Regex> body;  // that those calls must hold

  bool declared() const { return output || answer || !calls.empty(); }
};

struct Effect {
  CallPattern call;
  int min = 1;
  int max = 1;
};

// Where the gateway finds a call's task. Both empty: x-squall-task, else traceparent.
struct Key {
  std::string header;
  std::string json;
};

// A model that reads the answers which the built-in reader leaves unclear.
struct Reader {
  Url url;  // the base of a chat-completions API
  std::string model;
  std::string key;
  Duration timeout = 30s;
};

// A value in one turn's reply, which later turns hold as {{name}}. One of the three places is set.
struct CarriedValue {
  std::string name;
  std::string json;  // a pointer
  std::string header;
  std::optional<Regex> regex;
};

// What the turns after the first use in place of `http.url` or `agent.command`.
struct Resume {
  std::optional<Url> url;
  std::optional<Command> command;
};

enum class Shape { process, service, worker };
constexpr std::string_view words(Shape) { return "process service worker"; }

struct Task {
  std::optional<HttpEntry> http;
  std::optional<Queue> queue;
  std::string payload;             // of a conversation, the first turn's
  std::vector<std::string> turns;  // a conversation's payloads; empty for any other task
  std::vector<CarriedValue> carry;
  Resume resume;
  Duration deadline = 60s;
  std::optional<Duration> real_time_deadline;  // skipped waits and backoff do not count toward it
  std::optional<Duration> objective;
  Duration settle = 500ms;
  int max_attempts = 10;
  std::optional<std::vector<Effect>> effects;  // `effects: []` declares that there are none
  std::vector<CallPattern> fallback;
  std::vector<CallPattern> reads;   // they change nothing, whatever their verb
  std::vector<CallPattern> ignore;  // the task does not depend on them
  Signal success;
  Signal failure;
  Signal warning;
  std::optional<Reader> reader;
  std::optional<Command> reset;
  std::optional<Command> verify;
  bool aftermath = true;
  Key key;

  Duration real_time_limit() const {
    return std::min(deadline, real_time_deadline.value_or(deadline));
  }
  Shape shape() const { return http ? Shape::service : queue ? Shape::worker : Shape::process; }
};

struct Load {
  double per_second = 1;
  Duration duration{};

  int tasks() const;
};

// A PromQL query, each of whose values must stay within the bounds. One bound at least is set.
struct MetricRule {
  Url url;  // of the server, without /api/v1/query
  std::string query;
  std::string token;
  std::optional<double> above;
  std::optional<double> below;
};

struct BlastRadius {
  int max_tasks = 0;
  Duration duration{};
  int max_concurrent = 1;
  std::optional<double> percent;  // 0 to 100; without it only canaries are treated
  std::optional<Duration> every;  // canaries are sent on this schedule, else once
  Pairs match_headers;
  int abort_bad_tasks = 1;
  std::optional<Command> abort_command;
  std::optional<MetricRule> abort_metric;
  bool allow_live_writes = false;
  bool allow_shared_credentials = false;
};

struct Experiment {
  std::string name;
  std::string question;
  std::string fingerprint;
  std::vector<Fault> faults;
  Task task;  // the file's, with this experiment's overrides
  std::optional<Load> load;
  int trials = 1;
  std::vector<Verdict> expect{Verdict::recovered, Verdict::degraded};
  std::optional<BlastRadius> blast_radius;
  // What variables made of the keys that decide how hard it is, which the fingerprint cannot see:
  // "fault.count=5". Text stands as a digest. Empty for Use::record.
  std::vector<std::string> variables;
};

struct Gateway {
  std::optional<Address> spans;  // where root spans are received
  std::optional<Url> webhook;
  std::optional<Url> collector;  // gets a span for each treated task
  std::optional<int> slice;      // the percentage of task keys that live experiments draw from
};

inline std::string state_folder_in(const std::string& folder) { return folder + "/.squall"; }

struct Plan {
  std::string file;    // as the user named it
  std::string folder;  // absolute
  std::vector<Service> services;
  std::vector<Dependency> dependencies;
  std::optional<Agent> agent;
  Task task;
  std::vector<Experiment> experiments;
  Gateway gateway;
  std::vector<std::string> secrets;  // values from the file that must never be stored or printed

  const Dependency* dependency(std::string_view name) const;
  // The first whose protocol has the trait, or null.
  const Dependency* dependency_that(bool protocols::Protocol::* trait) const;
  const Experiment* experiment(std::string_view name) const;
  // The message for a name that experiment() does not find.
  std::string no_such_experiment(std::string_view name) const;
  // Whether a proxy splits any of the traffic, so that squall sees only its own share of that.
  bool has_front() const {
    return (task.http && task.http->front) ||
           std::ranges::any_of(dependencies, [](const auto& one) { return one.front.has_value(); });
  }
  std::string state_folder() const { return state_folder_in(folder); }
};

}  // namespace squall::plan
