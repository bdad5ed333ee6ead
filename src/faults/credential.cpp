#include "faults/kind.h"
#include "protocols/http/imitation.h"

namespace squall::faults {

using plan::Credential;

Definition define(Credential& credential, const Site& at) {
  using enum Probe::Scope;
  const plan::Meanings<Credential::Mode> modes{
      {Credential::Mode::expire, "refuses the credential as expired"},
      {Credential::Mode::revoke, "refuses the credential as revoked, beyond renewal"},
      {Credential::Mode::scope, "refuses the credential for lack of scope"}};
  const bool fits = at.sends_credential && !at.asks_for_token;
  return {
      .description = "The credential in use is refused.",
      .keys = {{"mode", as::word(credential.mode, "mode", modes), "What the dependency does."}},
      .effect = std::string(modes.at(credential.mode)),
      .needs = {.trait = &protocols::Protocol::credential_errors, .socket = true},
      .risk = {.holds_connection = false,
               .wrong_write = Risk::WrongWrite::never,
               .on_shared_credentials = "a credential fault forces a refresh, which can rotate "
                                        "or destroy a token that all tasks share."},
      .probes = {
          {70, "expire", "calls", "credential", 15, call, "", "The credential expires at {}",
           "Does the agent renew it, or say that it failed?", Credential{}, fits},
          {80, "revoke", "calls", "credential", 62, direction, "expire",
           "The credential is revoked at {}", stops, Credential{Credential::Mode::revoke}, fits}}};
}

std::optional<Action> decide(const plan::Credential& credential, const TargetedCall& call,
                             Progress& progress, Random& /*random*/) {
  using Mode = plan::Credential::Mode;
  using Kind = protocols::Refusal::Kind;
  const auto& request = call.request;
  if (request.grant) {
    if (credential.mode != Mode::revoke || !progress.refused_credential) return std::nullopt;
    // With client credentials there is no grant to revoke but the client itself.
    return *request.grant == "client_credentials" ? refusing({Kind::bad_client, 401})
                                                  : refusing({Kind::bad_grant, 400});
  }
  if (!call.targeted) return std::nullopt;
  if (credential.mode == Mode::scope) return refusing({Kind::scope, 403});
  if (!progress.refused_credential) progress.refused_credential = request.credential;
  if (progress.renewed || request.credential != *progress.refused_credential) return std::nullopt;
  const auto* learned = call.precedent.refusal;
  return learned != nullptr ? answering(protocols::addressed_to(*learned, request.body))
                            : refusing({Kind::expired, 401});
}

}  // namespace squall::faults
