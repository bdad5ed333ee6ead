#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocols/call.h"
#include "protocols/http/head.h"

// Replies in an upstream's own manner, made from those that it has sent.
namespace squall::protocols {

// The reply in a form that can be sent again; nothing for a stream, or one that is too long.
std::optional<HttpReply> repeatable_reply(const Head& head, std::string_view content,
                                          const Request& request);

// A reply with this body, and the content type that suits it.
HttpReply reply_with(int status, std::string body);

// An error that an API which answers a success so might send with the same status.
struct InBandError {
  // `protocol`: the reply is in a form whose specification puts errors there. `envelope`: it has a
  // flag such as `ok` beside its data. `bare_flag`: the flag is all, and may never change.
  enum class Sign { protocol, envelope, bare_flag };
  HttpReply reply;
  Sign sign = Sign::protocol;
};
std::optional<InBandError> in_band_error(const HttpReply& success, std::string_view request_body);

// Whether a reply to a spoiled token refuses it. `usual` is the reply to a good one, if known.
bool refuses_token(const Reply& reply, const HttpReply* usual);

// The reply as the answer to this request, where its body must repeat the request's id.
HttpReply addressed_to(HttpReply reply, std::string_view request_body);

}  // namespace squall::protocols
