#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "protocols/http/head.h"

// Signature Version 4.
namespace squall::protocols::aws {

// What a request says of its signature, in Authorization or in the query of a presigned URL.
struct Signature {
  std::string algorithm;
  std::string key_id;
  std::string scope;                // "20260101/eu-west-1/sqs/aws4_request"
  std::string time;                 // "20260101T120000Z"
  std::vector<std::string> fields;  // the names of those that are signed, in order
  std::string value;
  bool in_query = false;

  std::string_view service() const;
};

inline constexpr std::string_view hmac_algorithm = "AWS4-HMAC-SHA256";

std::optional<Signature> signature_of(const Head& request);

// What stands for the body in the signed text, where the head alone settles that.
std::optional<std::string> declared_payload(const Head& request, const Signature& signature);

// The `value` that the signature should have if the request's Host were `host`.
std::string compute_signature(const Head& request, const Signature& signature,
                              std::string_view host, std::string_view payload,
                              std::string_view secret);

// The value of an Authorization field.
std::string authorization(const Signature& signature);

}  // namespace squall::protocols::aws
