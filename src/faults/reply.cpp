#include <fmt/core.h>

#include "base/regex.h"
#include "base/text.h"
#include "faults/kind.h"
#include "plan/payload.h"
#include "plan/plan.h"
#include "protocols/http/imitation.h"
#include "protocols/json.h"

namespace squall::faults {
namespace {

void reword(boost::json::value& value) {
  static const Regex of_a_token("(?i)token|auth|credential|session|key|log.?in|expired");
  if (auto* members = value.if_object()) {
    for (auto& member : *members) reword(member.value());
  } else if (auto* items = value.if_array()) {
    for (auto& item : *items) reword(item);
  } else if (of_a_token.found_in(protocols::text_at(value))) {
    value = "request_failed";
  }
}

// The refusal of a token shows the form of the upstream's errors. This one has another cause.
protocols::HttpReply reworded(protocols::HttpReply refusal) {
  if (auto body = protocols::parsed(refusal.body); body.is_structured()) {
    reword(body);
    refusal.body = boost::json::serialize(body);
  }
  return refusal;
}

// Only an error that the upstream can be shown to send is fair to the agent; any other is a guess.
std::optional<Action> error_in_a_success(const TargetedCall& call) {
  using Sign = protocols::InBandError::Sign;
  const auto& request = call.request;
  if (protocols::is_rpc(request.api))
    return refusing({request.verb == "call" ? protocols::Refusal::Kind::tool_error
                                            : protocols::Refusal::Kind::rpc_error,
                     200});
  const auto* usual = call.precedent.usual;
  const auto* refusal = call.precedent.refusal;
  const bool refuses_in_band = refusal != nullptr && refusal->status / 100 == 2;
  const auto error = usual != nullptr && usual->reply
                         ? protocols::in_band_error(*usual->reply, request.body)
                         : std::nullopt;
  if (refuses_in_band && (!error || error->sign != Sign::protocol))
    return answering(protocols::addressed_to(reworded(*refusal), request.body));
  if (!error) return std::nullopt;
  auto action = answering(protocols::addressed_to(error->reply, request.body));
  // An upstream that refused a token with a status may give every error one.
  action.guessed =
      error->sign == Sign::bare_flag || (error->sign == Sign::envelope && refusal != nullptr);
  return action;
}

}  // namespace

Definition define(plan::Reply& reply, const Site& at) {
  const auto has_body = [&] { return reply.body.has_value(); };
  return {.description = "squall answers in the dependency's place.",
          .keys = {{"body", as::value(plan::Type::payload, reply.body, plan::read_payload),
                    "The reply's body. Default: an error in the form of the control's reply."},
                   {"status", as::integer(reply.status, 200, 599), "With body, the HTTP status.",
                    plan::only_if(has_body, R"("status" has no effect without "body")",
                                  "add a body, or use an outage with mode: error")}},
          .effect = has_body() ? fmt::format("answers {} with a given body", reply.status)
                               : "answers with an error inside a 200",
          .needs = {&protocols::Protocol::over_http},
          // The reply may read as a success, or as data to act on.
          .risk = {.holds_connection = false,
                   .wrong_write = Risk::WrongWrite::always,
                   .only_canaries = has_body() ? ""
                                               : "a reply with no `body` is made from a canary's. "
                                                 "Give it a `body`, or remove `percent`."},
          .probes = {{15, "error-in-200", "calls", "hidden-error", 24, Probe::Scope::call, "",
                      "{} answers with an error inside a 200", copes, plan::Reply{},
                      at.shows_outcome}}};
}

std::optional<Action> decide(const plan::Reply& reply, const TargetedCall& call,
                             Progress& /*progress*/, Random& /*random*/) {
  if (!call.targeted) return std::nullopt;
  if (!reply.body) return error_in_a_success(call);
  return answering(protocols::addressed_to(
      protocols::reply_with(reply.status,
                            replace_all(*reply.body, plan::task_placeholder, call.precedent.task)),
      call.request.body));
}

}  // namespace squall::faults
