#pragma once

#include <optional>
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

// Where a page is.
struct Place {
  std::string root;  // the relative path from it to the front page
  std::string next;  // where signing in should lead, from the front page
};

// An HTML page if `place` is given; otherwise JSON.
protocols::HttpReply refusal(const Refused& refused, const std::optional<Place>& place = {});

}  // namespace squall::commons
