#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/random.h"
#include "base/text.h"
#include "protocols/aws/aws.h"
#include "protocols/json.h"
#include "protocols/refusal.h"

// The codes are those of the services' models in the SDKs, and of AWS's lists of common errors.
namespace squall::protocols::aws {
namespace {

// The SDK reads an error only in the form of the protocol in which it asked.
enum class Form : std::uint8_t { json, cbor, query, ec2, s3, rest_json };

Form form_of(const Request& request) {
  const auto& type = request.content_type;
  if (request.service.starts_with("s3") && request.service != "s3vectors" &&
      request.service != "s3tables")
    return Form::s3;
  if (request.service == "ec2") return Form::ec2;
  if (request.service == "route53" || request.service == "cloudfront") return Form::query;
  if (request.dialect != Dialect::aws) return Form::rest_json;
  if (contains(type, "json")) return Form::json;
  return contains(type, "cbor") ? Form::cbor : Form::query;
}

struct Error {
  int status = 0;
  std::string_view code;
  std::string_view message;
};

// What each service calls a failure of its own, where that is not the usual "InternalFailure".
std::string_view internal_error(std::string_view service, Form form) {
  using Named = std::pair<std::string_view, std::string_view>;
  constexpr std::array names{Named{"bedrock", "InternalServerException"},
                             Named{"bedrock-agentcore", "InternalServerException"},
                             Named{"s3vectors", "InternalServerException"},
                             Named{"dynamodb", "InternalServerError"},
                             Named{"ssm", "InternalServerError"},
                             Named{"lambda", "ServiceException"},
                             Named{"events", "InternalException"},
                             Named{"kms", "KMSInternalException"},
                             Named{"secretsmanager", "InternalServiceError"},
                             Named{"sns", "InternalError"}};
  const auto* named = std::ranges::find(names, service, &Named::first);
  if (named != names.end()) return named->second;
  return form == Form::s3 || form == Form::ec2 ? "InternalError" : "InternalFailure";
}

Error throttled(std::string_view service, Form form) {
  if (service == "dynamodb")
    return {400, "ProvisionedThroughputExceededException",
            "The level of configured provisioned throughput for the table was exceeded."};
  if (service == "kinesis") return {400, "ProvisionedThroughputExceededException", "Rate exceeded"};
  if (service == "bedrock")
    return {429, "ThrottlingException", "Too many requests, please wait before trying again."};
  if (form == Form::s3) return {503, "SlowDown", "Please reduce your request rate."};
  if (form == Form::ec2) return {503, "RequestLimitExceeded", "Request limit exceeded."};
  if (form == Form::query) return {400, "Throttling", "Rate exceeded"};
  if (form != Form::rest_json) return {400, "ThrottlingException", "Rate exceeded"};
  const bool many = service == "lambda" || service == "ses" || service == "s3vectors" ||
                    service == "apigateway" || service == "execute-api";
  return {429, many ? "TooManyRequestsException" : "ThrottlingException", "Rate exceeded"};
}

Error expired(Form form) {
  constexpr std::string_view message = "The security token included in the request is expired";
  switch (form) {
    case Form::s3: return {400, "ExpiredToken", "The provided token has expired."};
    case Form::ec2: return {400, "RequestExpired", "Request has expired."};
    case Form::query: return {403, "ExpiredToken", message};
    case Form::rest_json: return {403, "ExpiredTokenException", message};
    default: return {400, "ExpiredTokenException", message};
  }
}

Error error_for(const Refusal& refusal, std::string_view service, Form form) {
  using Kind = Refusal::Kind;
  const bool xml = form == Form::query || form == Form::ec2 || form == Form::s3;
  const int status = refusal.status;
  if (refusal.kind == Kind::expired) return expired(form);
  if (refusal.kind == Kind::quota && service == "bedrock")
    return {429, "ThrottlingException",
            "Too many tokens per day, please wait before trying again."};
  if (refusal.kind == Kind::quota)
    return {400, xml ? "LimitExceeded" : "ServiceQuotaExceededException",
            "The request would exceed a service quota."};
  if (refusal.kind == Kind::too_long)
    return {400, "ValidationException", "Input is too long for requested model."};
  if (refusal.kind == Kind::rate) return throttled(service, form);
  const auto said = reason_of(status);
  switch (status) {
    case 401:
      return {status, xml ? "InvalidClientTokenId" : "UnrecognizedClientException",
              "The security token included in the request is invalid."};
    case 403:
      return {status,
              form == Form::ec2 ? "UnauthorizedOperation"
              : xml             ? "AccessDenied"
                                : "AccessDeniedException",
              "The caller is not authorized to perform this operation."};
    case 404: return {status, xml ? "NotFound" : "ResourceNotFoundException", said};
    case 408:
      return {status, service == "bedrock" ? "ModelTimeoutException" : "RequestTimeout", said};
    case 409: return {status, xml ? "OperationAborted" : "ConflictException", said};
    case 429: return {status, throttled(service, form).code, throttled(service, form).message};
    case 503:
      return {status,
              form == Form::rest_json ? "ServiceUnavailableException" : "ServiceUnavailable",
              "The service is unable to handle the request."};
    default: break;
  }
  if (status == 424 && service == "bedrock") return {status, "ModelErrorException", said};
  if (status < 500) return {status, xml ? "ValidationError" : "ValidationException", said};
  return {status, internal_error(service, form), "The server encountered an internal error."};
}

// A text string of CBOR, cut to 255 bytes.
std::string cbor_text(std::string_view text) {
  text = first_bytes(text, 255);
  return std::string{'\x78', static_cast<char>(text.size())}.append(text);
}

}  // namespace

HttpReply error_reply(int status, std::string_view code, std::string_view message,
                      const Request& request) {
  const auto form = form_of(request);
  const auto id = fmt::format("{}-{}-{}-{}-{}", random_hex(8), random_hex(4), random_hex(4),
                              random_hex(4), random_hex(12));
  const auto with_type = [&](std::string_view type, std::string body, std::string_view more = "") {
    return HttpReply{
        status,
        fmt::format("Content-Type: {}\r\n{}: {}\r\n{}", type,
                    form == Form::s3 ? "x-amz-request-id" : "x-amzn-RequestId", id, more),
        std::move(body)};
  };
  const auto xml = fmt::format("<Code>{}</Code><Message>{}</Message>", code,
                               replace_all(replace_all(message, "&", "&amp;"), "<", "&lt;"));
  switch (form) {
    case Form::json:
      return with_type(request.content_type,
                       bj::serialize(bj::object{{"__type", code}, {"message", message}}));
    case Form::cbor:
      return with_type("application/cbor",
                       "\xA2" + cbor_text("__type") + cbor_text(code) + cbor_text("message") +
                           cbor_text(message),
                       "smithy-protocol: rpc-v2-cbor\r\n");
    case Form::query:
      return with_type("text/xml", fmt::format("<ErrorResponse><Error><Type>{}</Type>{}</Error>"
                                               "<RequestId>{}</RequestId></ErrorResponse>",
                                               status < 500 ? "Sender" : "Receiver", xml, id));
    case Form::ec2:
      return with_type("text/xml", fmt::format("<Response><Errors><Error>{}</Error></Errors>"
                                               "<RequestID>{}</RequestID></Response>",
                                               xml, id));
    case Form::s3:
      return with_type("application/xml",
                       fmt::format("<Error>{}<RequestId>{}</RequestId></Error>", xml, id));
    case Form::rest_json: break;
  }
  return with_type("application/json", bj::serialize(bj::object{{"message", message}}),
                   fmt::format("x-amzn-ErrorType: {}\r\n", code));
}

// AWS names no wait, so an agent cannot be blamed for ignoring one.
HttpReply refusal(const Refusal& refusal, const Request& request) {
  const auto error = error_for(refusal, request.service, form_of(request));
  return error_reply(error.status, error.code, error.message, request);
}

}  // namespace squall::protocols::aws
