#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "protocols/call.h"
#include "protocols/http/head.h"

// What the APIs of Amazon Web Services share.
namespace squall::protocols::aws {

struct Credentials {
  std::string key_id;
  std::string secret;
  std::string session_token;  // empty for a key that does not expire
};

// The head of a request, with X-Amz-Date, the session token and a Signature Version 4 added.
// `head` ends with its blank line and has a Host. All of its fields are signed.
std::string sign(std::string_view head, std::string_view body, const Credentials& credentials,
                 std::string_view region, std::string_view service, std::chrono::sys_seconds time);

// Sets `service`, `operation` and what follows from them. Returns whether the request names an
// operation in one of AWS's ways.
bool describe_operation(const Head& head, Request& request);

// The refusal as the request's `service` words it, in the form that its `content_type` asks for.
HttpReply refusal(const Refusal& refusal, const Request& request);

// An error with that code, such as "ThrottlingException", in the same form.
HttpReply error_reply(int status, std::string_view code, std::string_view message,
                      const Request& request);

}  // namespace squall::protocols::aws
