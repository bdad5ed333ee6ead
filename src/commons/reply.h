#pragma once

#include <string>
#include <string_view>

#include "commons/entry.h"
#include "protocols/refusal.h"

// Every reply comes from here, so that each has the content security policy.
namespace squall::commons {

protocols::HttpReply typed_reply(int status, std::string_view type, std::string body);
protocols::HttpReply html_reply(std::string page);
protocols::HttpReply json_reply(std::string text, int status = 200);
protocols::HttpReply redirect(const std::string& relative);

// The one answer for what is private and for what does not exist.
Refused not_found();

// As a page if `root`, the way up to the commons' front page, is given; else as JSON.
protocols::HttpReply refusal(const Refused& refused, const std::optional<std::string>& root = {});

}  // namespace squall::commons
