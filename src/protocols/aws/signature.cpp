#include "protocols/signature.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/hmac.h"
#include "base/random.h"
#include "base/regex.h"
#include "base/text.h"
#include "protocols/aws/sigv4.h"

namespace squall::protocols {
namespace aws {
namespace {

bool is_amazons(std::string_view host) {
  static const Regex domains(R"((?i)\.(amazonaws\.com(\.cn)?|aws)\.?$)");
  return domains.found_in(host);
}

// Every profile of a shared credentials file, as the agent may name one in its code.
void add_profiles(std::string_view file, std::vector<SigningKey>& keys) {
  SigningKey key;
  for (const auto line : split(file, '\n')) {
    if (trim(line).starts_with('[')) key = {};
    const auto equals = line.find('=');
    if (equals == npos) continue;
    const auto name = trim(line.substr(0, equals));
    const auto value = trim(line.substr(equals + 1));
    if (equal_nocase(name, "aws_access_key_id")) key.id = value;
    if (equal_nocase(name, "aws_secret_access_key")) key.secret = value;
    if (key.id.empty() || key.secret.empty()) continue;
    keys.push_back(key);
    key = {};
  }
}

}  // namespace
}  // namespace aws

std::vector<SigningKey> signing_keys(const VariableLookup& variable,
                                     const std::function<std::string(const std::string&)>& read) {
  std::vector<SigningKey> keys;
  if (SigningKey key{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY")};
      !key.id.empty() && !key.secret.empty())
    keys.push_back(std::move(key));
  auto file = variable("AWS_SHARED_CREDENTIALS_FILE");
  if (const auto home = variable("HOME"); file.empty() && !home.empty())
    file = home + "/.aws/credentials";
  if (!file.empty()) aws::add_profiles(read(file), keys);
  return keys;
}

bool signs_host(const Head& request) {
  return request.field("authorization").starts_with("AWS4-") ||
         contains(request.target, "X-Amz-Algorithm=AWS4-");
}

bool signs_field(const Head& request, std::string_view name) {
  const auto signature = aws::signature_of(request);
  return signature && std::ranges::count(signature->fields, name) > 0;
}

std::string signed_service(const Head& request) {
  const auto signature = aws::signature_of(request);
  return signature ? std::string(signature->service()) : "";
}

std::string signing_key_id(const Head& request) {
  return aws::signature_of(request).value_or(aws::Signature{}).key_id;
}

bool signs_body(const Head& request) {
  const auto signature = aws::signature_of(request);
  return signature && !aws::declared_payload(request, *signature);
}

// Somebody who has only seen a request for another server, or been given a presigned URL, must not
// be able to have squall aim it at this upstream. A listener does not know all of its names, as it
// may be behind a load balancer, but its port tells it from squall's other listeners.
std::optional<NotSignedAgain> obstacle_to_signing(const Head& request, const Url& listener) {
  const auto dialled = parse_url(fmt::format("{}://{}", listener.scheme, request.field("host")));
  if (!dialled || dialled->address.port != listener.address.port ||
      aws::is_amazons(dialled->address.host))
    return NotSignedAgain::other_host;
  // Each piece of such a body has a signature of its own, which follows from the head's.
  const bool chained = request.field("x-amz-content-sha256").starts_with("STREAMING-AWS4-");
  const auto signature = aws::signature_of(request);
  if (!signature || signature->algorithm != aws::hmac_algorithm || chained)
    return NotSignedAgain::method;
  return std::nullopt;
}

std::optional<std::string> signed_again(const Head& request, std::string_view body,
                                        std::string_view host, std::string_view secret) {
  auto signature = aws::signature_of(request);
  if (!signature) return std::nullopt;
  const auto payload = aws::declared_payload(request, *signature).value_or(digest(body, 64));
  const auto given = signature->value;
  if (!equal_in_constant_time(
          given,
          aws::compute_signature(request, *signature, request.field("host"), payload, secret)))
    return std::nullopt;
  // The upstream may be reached over HTTP/1.1, and takes `host` over either version.
  if (!signature->in_query && std::erase(signature->fields, ":authority") > 0 &&
      std::ranges::count(signature->fields, "host") == 0) {
    signature->fields.emplace_back("host");
    std::ranges::sort(signature->fields);
  }
  signature->value = aws::compute_signature(request, *signature, host, payload, secret);
  if (signature->in_query)
    return fmt::format("{}Host: {}\r\n\r\n",
                       replace_all(head_without(request, {"host"}), given, signature->value), host);
  return fmt::format("{}Host: {}\r\nAuthorization: {}\r\n\r\n",
                     head_without(request, {"host", "authorization"}), host,
                     aws::authorization(*signature));
}

// AWS itself finds the bucket or the API by the Host, so it may answer with any client error.
std::optional<std::string> signed_for_body(const Head& request, std::string_view body,
                                           std::string_view new_body, std::string_view secret) {
  auto signature = aws::signature_of(request);
  const auto host = request.field("host");
  if (!signature || signature->in_query ||
      !equal_in_constant_time(signature->value, aws::compute_signature(request, *signature, host,
                                                                       digest(body, 64), secret)))
    return std::nullopt;
  const auto payload = digest(new_body, 64);
  auto head = fmt::format("{}Content-Length: {}\r\n",
                          head_without(request, {"authorization", "content-length",
                                                 "transfer-encoding", "x-amz-content-sha256"}),
                          new_body.size());
  if (aws::declared_payload(request, *signature))
    head += fmt::format("X-Amz-Content-Sha256: {}\r\n", payload);
  const auto whole = head + "\r\n";
  signature->value =
      aws::compute_signature(parse_request(whole), *signature, host, payload, secret);
  return fmt::format("{}Authorization: {}\r\n\r\n", head, aws::authorization(*signature));
}

bool may_refuse_host(const Head& reply, std::string_view upstream_host) {
  if (reply.status < 300 || reply.status >= 500 || reply.status == 429) return false;
  return reply.status == 401 || reply.status == 403 || reply.status == 421 ||
         aws::is_amazons(upstream_host) || contains(reply.field("x-amzn-errortype"), "Signature");
}

Unseen explain(NotSignedAgain cause) {
  const auto because = [](std::string_view why, std::string_view advice) {
    return Unseen{
        fmt::format("the upstream refused a request whose AWS signature names another host, and "
                    "squall could not sign it again: {}",
                    why),
        fmt::format("{} Under `squall run`, `agent.capture` or `intercept: true` in place of `env` "
                    "leaves signatures as they are.",
                    advice)};
  };
  switch (cause) {
    case NotSignedAgain::other_host:
      return because("it was not signed for the port on which squall listens",
                     "Let the agent dial that very port.");
    case NotSignedAgain::method:
      return because("it uses SigV4a, or signs its body piece by piece",
                     "Turn that off in the client.");
    case NotSignedAgain::too_large:
      return because("its body is too large to hold", "Send less in one request.");
    case NotSignedAgain::wrong_key:
      return because("squall's secret for its key does not give that signature",
                     "Give squall and the agent the same AWS_SECRET_ACCESS_KEY.");
    case NotSignedAgain::no_key: break;
  }
  return because("squall has not been given its key",
                 "Give squall the agent's AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
}

}  // namespace squall::protocols
