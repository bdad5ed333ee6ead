#pragma once

#include <string>
#include <string_view>

#include "commons/entry.h"
#include "wire/refusal.h"

// Every reply comes from here, so that each has the content security policy.
namespace squall::commons {

wire::HttpReply typed_reply(int status, std::string_view type, std::string body);
wire::HttpReply html_reply(std::string page);
wire::HttpReply json_reply(std::string text, int status = 200);
wire::HttpReply redirect(const std::string& relative);

// The one answer for what is private and for what does not exist.
Refused not_found();

// As a page if `root`, the way up to the commons' front page, is given; else as JSON.
wire::HttpReply refusal(const Refused& refused, const std::optional<std::string>& root = {});

}  // namespace squall::commons
