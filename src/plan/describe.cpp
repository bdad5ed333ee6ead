#include <fmt/core.h>

#include "base/words.h"
#include "plan/fault.h"

namespace squall::plan {
namespace {

std::string effect_of(const Outage& outage) {
  switch (outage.mode) {
    case Outage::Mode::reset: return "resets every connection";
    case Outage::Mode::refuse: return "refuses connections";
    case Outage::Mode::hang: return "never answers";
    case Outage::Mode::error: return fmt::format("answers with error {}", outage.status);
    case Outage::Mode::lost_reply: return "does the work, but its reply is lost";
    case Outage::Mode::rpc_error: return "answers with a JSON-RPC error";
    case Outage::Mode::tool_error: return "answers with isError";
    case Outage::Mode::dead_session: return "has forgotten the session";
    case Outage::Mode::kill: break;
  }
  return "is killed";
}

std::string effect_of(const Latency& latency) {
  const auto late = latency.jitter == 0us ? show(latency.delay)
                    : latency.delay == 0us
                        ? "up to " + show(latency.jitter)
                        : show(latency.delay) + " to " + show(latency.delay + latency.jitter);
  return fmt::format("{} {} late",
                     latency.at == Latency::At::each_event ? "sends each event" : "answers", late);
}

std::string details_of(const Corrupt& corrupt) {
  std::vector<std::string> names;
  names.reserve(corrupt.mutations.size());
  for (const auto mutation : corrupt.mutations) names.emplace_back(word(mutation));
  auto text = names.empty() ? "every mutation that applies" : join(names, ", ");
  if (corrupt.field) text += "; field " + *corrupt.field;
  if (corrupt.version_field) text += "; version at " + *corrupt.version_field;
  return "(" + text + ")";
}

std::string effect_of(const Corrupt& corrupt) {
  return "sends corrupt replies " + details_of(corrupt);
}

std::string effect_of(const Credential& credential) {
  switch (credential.mode) {
    case Credential::Mode::expire: return "refuses the credential as expired";
    case Credential::Mode::revoke: return "refuses the credential as revoked, beyond renewal";
    case Credential::Mode::scope: break;
  }
  return "refuses the credential for lack of scope";
}

std::string effect_of(const RateLimit& limit) {
  if (limit.mode == RateLimit::Mode::quota) return "says that the quota is spent";
  return "limits the rate, asking for a wait of " + show(limit.retry_after);
}

std::string effect_of(const Stream& stream) {
  const auto when =
      stream.after_events ? "after " + counted(*stream.after_events, "event") : "in mid-answer";
  switch (stream.mode) {
    case Stream::Mode::cut: return "ends its stream cleanly " + when;
    case Stream::Mode::reset: return "resets its stream " + when;
    case Stream::Mode::stall: return "falls silent " + when;
    case Stream::Mode::pings_only: return "sends nothing but pings " + when;
    case Stream::Mode::error_event: return "sends an error event " + when;
    case Stream::Mode::garbage: break;
  }
  return "sends an unreadable event " + when;
}

std::string effect_of(const Model& model) {
  switch (model.mode) {
    case Model::Mode::empty: return "gives an empty answer";
    case Model::Mode::length: return "runs out of tokens in mid-answer";
    case Model::Mode::refusal: return "refuses to answer";
    case Model::Mode::bad_arguments: return "calls a tool with bad arguments";
    case Model::Mode::unknown_tool: return "calls a tool that does not exist";
    case Model::Mode::repeat_tool_call: return "repeats its last tool call";
    case Model::Mode::context_overflow: break;
  }
  return "says that the prompt is too long";
}

std::string effect_of(const Duplicate& /*duplicate*/) { return "is delivered twice"; }

std::string effect_of(const Restart& /*restart*/) {
  return "is done, and then the agent is killed and started again";
}

std::string effect_of(const Network& network) {
  std::vector<std::string> ways;
  if (network.bandwidth)
    ways.push_back(fmt::format("at {} a second", counted(*network.bandwidth, "byte")));
  if (network.slice)
    ways.push_back(fmt::format("in slices of {}", counted(*network.slice, "byte")));
  if (network.limit_bytes) ways.push_back("cut off after " + counted(*network.limit_bytes, "byte"));
  if (network.slow_close)
    ways.push_back(fmt::format("with the end {} late", show(*network.slow_close)));
  return "sends its replies " + join(ways, ", ");
}

}  // namespace

std::string describe(const Fault& fault) {
  if (const auto* corrupt = std::get_if<Corrupt>(&fault.how); corrupt && fault.targets_task())
    return "the task arrives corrupt " + details_of(*corrupt);
  auto text = (fault.targets_task() ? "the task" : fault.target.text()) + " " +
              std::visit([](const auto& how) { return effect_of(how); }, fault.how);
  if (fault.after > 0) text += ", after " + counted(fault.after, "call");
  if (fault.count) text += ", for " + counted(*fault.count, "call");
  if (fault.lasts) text += ", for " + show(*fault.lasts);
  return text;
}

}  // namespace squall::plan
