#include "commons/reply.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include "base/base64.h"
#include "base/url.h"
#include "commons/json.h"
#include "report/page/frame.h"

namespace squall::commons {
namespace {

// The drawings place their labels with style attributes, which can neither run nor load anything.
std::string common_fields() {
  const auto style = report::stylesheet().text;
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(style.data()), style.size(),
         reinterpret_cast<unsigned char*>(hash.data()));
  return fmt::format(
      "Content-Security-Policy: default-src 'none'; style-src 'sha256-{}'; style-src-attr "
      "'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors "
      "'none'\r\n"
      "X-Content-Type-Options: nosniff\r\nReferrer-Policy: no-referrer\r\n"
      "Cache-Control: no-store\r\n",
      to_base64(hash));
}

}  // namespace

protocols::HttpReply typed_reply(int status, std::string_view type, std::string body) {
  static const auto common = common_fields();
  return {status, fmt::format("Content-Type: {}\r\n{}", type, common), std::move(body)};
}

protocols::HttpReply html_reply(std::string page) {
  return typed_reply(200, "text/html; charset=utf-8", std::move(page));
}

protocols::HttpReply json_reply(const bj::object& body, int status) {
  return typed_reply(status, "application/json", bj::serialize(body) + '\n');
}

protocols::HttpReply redirect(const std::string& relative) {
  auto reply = typed_reply(303, "text/plain", "");
  reply.fields += "Location: " + relative + "\r\n";
  return reply;
}

Refused not_found() { return {404, "there is nothing here, or it is private"}; }

protocols::HttpReply refusal(const Refused& refused, const std::optional<Place>& place) {
  const std::string why = refused.what();
  const auto wait = std::chrono::ceil<std::chrono::seconds>(refused.retry_after).count();
  bj::object body{{"error", json::write(why)}};
  if (wait > 0) body["retry_after"] = wait;
  const auto reason = protocols::reason_of(refused.status);
  auto reply =
      place
          ? html_reply(report::document(
                reason, report::markup(R"(<nav><a href="{0}index.html">All projects</a> )"
                                       "<a href=\"{0}sign-in?next={3}\">Sign in</a></nav>\n"
                                       "<main>\n<h1>{1}</h1>\n<p>{2}.</p>\n</main>\n",
                                       place->root, reason, upper(why.substr(0, 1)) + why.substr(1),
                                       percent_encode(place->next, "/"))))
          : json_reply(body);
  reply.status = refused.status;
  if (wait > 0) reply.fields += fmt::format("Retry-After: {}\r\n", wait);
  if (refused.status == 401)
    reply.fields +=
        fmt::format("WWW-Authenticate: {} realm=\"squall\"\r\n", place ? "Basic" : "Bearer");
  return reply;
}

}  // namespace squall::commons
