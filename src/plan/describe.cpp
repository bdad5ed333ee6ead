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

}  // namespace

std::string describe(const Fault& fault) {
  if (const auto* corrupt = std::get_if<Corrupt>(&fault.how); corrupt && fault.targets_task())
    return "the task arrives corrupt " + details_of(*corrupt);
  auto text = fault.target.text() + " " +
              std::visit([](const auto& how) { return effect_of(how); }, fault.how);
  if (fault.after > 0) text += ", after " + counted(fault.after, "call");
  if (fault.count) text += ", for " + counted(*fault.count, "call");
  if (fault.lasts) text += ", for " + show(*fault.lasts);
  return text;
}

}  // namespace squall::plan
