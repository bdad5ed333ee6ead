#include "faults/fault.h"

namespace squall::faults {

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
  return refusing({Kind::expired, 401});
}

}  // namespace squall::faults
