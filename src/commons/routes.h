#pragma once

#include <optional>
#include <string>

#include "commons/authorized_request.h"
#include "commons/reply.h"
#include "protocols/http/head.h"

namespace squall::commons {

struct Route {
  enum class Lane { pages, searches, writes, removals };
  // `project`: the token needs `scope` on the project in the path. Reading a public one needs no
  // token.
  enum class Needs { nothing, token, project };
  std::string_view method;
  std::string_view pattern;  // the first * is a project; one that ends in "." has .html and .json
  Reply (*answer)(const AuthorizedRequest&) = nullptr;
  Needs needs = Needs::nothing;
  Scope scope = Scope::read;
  Lane lane = Lane::pages;
};

// What a request's head asks for. Making one does not touch the database.
struct Request {
  explicit Request(const protocols::Head& head);

  const Route* route = nullptr;  // null if there is none
  bool wrong_method = false;
  std::string project;
  std::string item;
  std::map<std::string, std::string> query;
  std::optional<std::string> secret;
  std::optional<Place> place;  // for HTML replies
  bool wants_json = false;

  std::size_t body_limit() const;
};

// The one place where access is decided. Throws Refused.
AuthorizedRequest authorize(Database& database, const Request& request);

}  // namespace squall::commons
