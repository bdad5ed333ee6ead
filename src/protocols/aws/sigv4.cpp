#include "protocols/aws/sigv4.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/hmac.h"
#include "base/random.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/time.h"
#include "base/url.h"
#include "protocols/aws/aws.h"
#include "protocols/http/call.h"
#include "protocols/signature.h"

namespace squall::protocols::aws {
namespace {

constexpr std::size_t sha256_digits = 64;

using Parameters = std::vector<std::pair<std::string, std::string>>;

Parameters query_parameters(const Head& request) {
  Parameters found;
  const auto mark = request.target.find('?');
  if (mark == npos) return found;
  for (const auto pair : split(request.target.substr(mark + 1), '&'))
    if (const auto equals = pair.find('='); !pair.empty())
      found.emplace_back(percent_decode(pair.substr(0, equals)),
                         equals == npos ? "" : percent_decode(pair.substr(equals + 1)));
  return found;
}

// Those of "AWS4-HMAC-SHA256 Credential=…, SignedHeaders=…, Signature=…", named as in a query.
Parameters header_parameters(const Head& request) {
  const auto text = request.field("authorization");
  const auto algorithm = text.substr(0, text.find(' '));
  Parameters found;
  found.emplace_back("X-Amz-Algorithm", algorithm);
  found.emplace_back("X-Amz-Date", request.field("x-amz-date"));
  for (const auto part : split(text.substr(algorithm.size()), ','))
    if (const auto equals = part.find('='); equals != npos)
      found.emplace_back(fmt::format("X-Amz-{}", trim(part.substr(0, equals))),
                         trim(part.substr(equals + 1)));
  return found;
}

bool is_object_store(const Signature& signature) {
  return signature.service() == "s3" || signature.service() == "s3express" ||
         signature.service() == "s3-outposts" || signature.service() == "s3-object-lambda";
}

// S3 signs the path as it is sent. Every other service resolves its dots, drops its empty segments,
// and encodes it a second time.
std::string canonical_path(std::string_view path, const Signature& signature) {
  if (is_object_store(signature)) return std::string(path);
  std::vector<std::string> segments;
  for (const auto segment : split(path, '/')) {
    if (segment == ".." && !segments.empty()) segments.pop_back();
    if (!segment.empty() && segment != "." && segment != "..")
      segments.push_back(percent_encode(segment));
  }
  return "/" + join(segments, "/") + (!segments.empty() && path.ends_with('/') ? "/" : "");
}

std::string canonical_query(const Head& request, const Signature& signature) {
  Parameters encoded;
  for (const auto& [name, value] : query_parameters(request))
    if (!signature.in_query || name != "X-Amz-Signature")
      encoded.emplace_back(percent_encode(name), percent_encode(value));
  std::ranges::sort(encoded);
  std::vector<std::string> pairs;
  pairs.reserve(encoded.size());
  for (const auto& [name, value] : encoded) pairs.push_back(fmt::format("{}={}", name, value));
  return join(pairs, "&");
}

std::string canonical_value(const Head& request, std::string_view name) {
  static const Regex spaces("[ \t]+");
  std::vector<std::string> values;
  for (const auto& field : request.fields)
    if (equal_nocase(field.name, name)) values.push_back(spaces.replace(trim(field.value), " "));
  return join(values, ",");
}

}  // namespace

std::string_view Signature::service() const {
  const auto parts = split(scope, '/');
  return parts.size() < 2 ? std::string_view() : parts[parts.size() - 2];
}

std::optional<Signature> signature_of(const Head& request) {
  if (!signs_host(request)) return std::nullopt;
  Signature found{.in_query = !request.field("authorization").starts_with("AWS4-")};
  for (const auto& [name, value] :
       found.in_query ? query_parameters(request) : header_parameters(request)) {
    if (name == "X-Amz-Algorithm") found.algorithm = value;
    if (name == "X-Amz-Date") found.time = value;
    if (name == "X-Amz-Signature") found.value = value;
    if (name == "X-Amz-SignedHeaders")
      for (const auto field : split(value, ';')) found.fields.emplace_back(field);
    if (const auto slash = value.find('/'); name == "X-Amz-Credential" && slash != npos) {
      found.key_id = value.substr(0, slash);
      found.scope = value.substr(slash + 1);
    }
  }
  return found;
}

std::optional<std::string> declared_payload(const Head& request, const Signature& signature) {
  if (const auto hash = request.field("x-amz-content-sha256"); !hash.empty())
    return std::string(hash);
  if (signature.in_query && is_object_store(signature)) return "UNSIGNED-PAYLOAD";
  return std::nullopt;
}

std::string compute_signature(const Head& request, const Signature& signature,
                              std::string_view host, std::string_view payload,
                              std::string_view secret) {
  std::string fields;
  // Over HTTP/2, the SDK for JavaScript signs the host under the name of its pseudo-header.
  for (const auto& name : signature.fields)
    fields += fmt::format("{}:{}\n", name,
                          name == "host" || name == ":authority" ? std::string(host)
                                                                 : canonical_value(request, name));
  const auto canonical = fmt::format(
      "{}\n{}\n{}\n{}\n{}\n{}", request.method, canonical_path(path_of(request), signature),
      canonical_query(request, signature), fields, join(signature.fields, ";"), payload);
  auto key = fmt::format("AWS4{}", secret);
  for (const auto part : split(signature.scope, '/')) key = hmac_sha256(key, part);
  const auto mac = hmac_sha256(key, fmt::format("{}\n{}\n{}\n{}", hmac_algorithm, signature.time,
                                                signature.scope, digest(canonical, sha256_digits)));
  return fmt::format("{:02x}", fmt::join(std::vector<unsigned char>(mac.begin(), mac.end()), ""));
}

std::string authorization(const Signature& signature) {
  return fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", hmac_algorithm,
                     signature.key_id, signature.scope, join(signature.fields, ";"),
                     signature.value);
}

std::string sign(std::string_view head, std::string_view body, const Credentials& credentials,
                 std::string_view region, std::string_view service, std::chrono::sys_seconds time) {
  const auto stamp = replace_all(replace_all(utc_text(time), "-", ""), ":", "");
  auto text = fmt::format("{}X-Amz-Date: {}\r\n", head_without(parse_request(head), {}), stamp);
  if (!credentials.session_token.empty())
    text += fmt::format("X-Amz-Security-Token: {}\r\n", credentials.session_token);
  const auto dated = text + "\r\n";
  const auto request = parse_request(dated);
  Signature signature{
      .key_id = credentials.key_id,
      .scope = fmt::format("{}/{}/{}/aws4_request", stamp.substr(0, 8), region, service),
      .time = stamp};
  for (const auto& field : request.fields)
    if (!equal_nocase(field.name, "connection") &&
        std::ranges::count(signature.fields, lower(field.name)) == 0)
      signature.fields.push_back(lower(field.name));
  std::ranges::sort(signature.fields);
  signature.value =
      compute_signature(request, signature, request.field("host"),
                        declared_payload(request, signature).value_or(digest(body, sha256_digits)),
                        credentials.secret);
  return fmt::format("{}Authorization: {}\r\n\r\n", text, authorization(signature));
}

}  // namespace squall::protocols::aws
