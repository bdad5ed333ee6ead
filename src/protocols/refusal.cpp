#include "protocols/refusal.h"

#include <fmt/core.h>

#include <boost/beast/http/status.hpp>

namespace squall::protocols {

std::string_view reason_of(int status) {
  namespace http = boost::beast::http;
  const auto known = http::int_to_status(static_cast<unsigned>(status));
  if (known == http::status::unknown) return "Error";
  const auto reason = http::obsolete_reason(known);
  return {reason.data(), reason.size()};
}

std::string retry_after_field(const Refusal& refusal) {
  if (!refusal.retry_after) return "";
  return fmt::format("Retry-After: {}\r\n",
                     std::chrono::ceil<std::chrono::seconds>(*refusal.retry_after).count());
}

std::string HttpReply::bytes(bool close, bool to_head_request) const {
  return fmt::format("HTTP/1.1 {} {}\r\n{}Content-Length: {}\r\n{}\r\n{}", status,
                     reason_of(status), fields, body.size(), close ? "Connection: close\r\n" : "",
                     to_head_request ? "" : body);
}

HttpReply json_refusal(const Refusal& refusal, std::string body) {
  return {refusal.status, std::string(json_type) + retry_after_field(refusal), std::move(body)};
}

HttpReply proxy_error(int status, std::string_view message) {
  return {status, "Content-Type: text/plain; charset=utf-8\r\n",
          fmt::format("squall: {}\n", message)};
}

}  // namespace squall::protocols
