#include "plan/applies.h"

#include "base/words.h"

namespace squall::plan {
namespace {

bool outage_applies(Outage::Mode mode, const Dependency& dependency) {
  using Mode = Outage::Mode;
  switch (mode) {
    case Mode::refuse: return !dependency.command;
    case Mode::error: return dependency.protocol->error_replies;
    case Mode::rpc_error:
    case Mode::tool_error: return dependency.protocol->serves_tools;
    case Mode::dead_session: return dependency.protocol->serves_tools && !dependency.command;
    default: return true;
  }
}

bool kind_applies(FaultKind kind, const Dependency& dependency) {
  const auto& protocol = *dependency.protocol;
  const bool http = protocol.over_http && !dependency.command;
  switch (kind) {
    case FaultKind::corrupt: return protocol.reply_bodies;
    case FaultKind::credential: return protocol.credential_errors && !dependency.command;
    case FaultKind::rate_limit:
    case FaultKind::network: return http;
    case FaultKind::stream: return protocol.event_streams;
    case FaultKind::model: return protocol.model_api;
    case FaultKind::duplicate: return false;
    default: return true;
  }
}

}  // namespace

bool applies(const Fault& fault, const Dependency& dependency) {
  const auto* outage = std::get_if<Outage>(&fault.how);
  return outage != nullptr ? outage_applies(outage->mode, dependency)
                           : kind_applies(fault.kind(), dependency);
}

std::vector<std::string> applicable(const Dependency& dependency) {
  auto modes = all_words<Outage::Mode>();
  std::erase_if(modes, [&](const std::string& mode) {
    return !outage_applies(*from_word<Outage::Mode>(mode), dependency);
  });
  auto kinds = all_words<FaultKind>();
  std::erase_if(kinds, [&](const std::string& kind) {
    return !kind_applies(*from_word<FaultKind>(kind), dependency);
  });
  kinds.front() += " (" + join(modes, ", ") + ")";
  return kinds;
}

}  // namespace squall::plan
