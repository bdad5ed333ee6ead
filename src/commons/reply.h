#pragma once

#include <string>
#include <string_view>

#include "commons/entry.h"
#include "commons/json.h"
#include "protocols/refusal.h"

// Every reply comes from here, so that each has the content security policy.
namespace squall::commons {

protocols::HttpReply typed_reply(int status, std::string_view type, std::string body);
protocols::HttpReply html_reply(std::string page);
protocols::HttpReply json_reply(const bj::object& body, int status = 200);
protocols::HttpReply redirect(const std::string& relative);

// Used for both private and missing things, so that a reply does not reveal which it is.
Refused not_found();

// An HTML page if `root`, the relative path to the front page, is given; otherwise JSON.
protocols::HttpReply refusal(const Refused& refused, const std::optional<std::string>& root = {});

}  // namespace squall::commons
