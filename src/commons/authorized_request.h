#pragma once

#include <map>
#include <optional>
#include <string>

#include "commons/store.h"
#include "protocols/refusal.h"

namespace squall::commons {

// A request that has passed the access check.
struct AuthorizedRequest {
  Database& database;
  std::optional<Token> token;
  Project project;   // where the path names one
  std::string item;  // the run, experiment or entry named in the path
  bool wants_json = false;
  std::map<std::string, std::string> query;
  std::string_view body;
  std::string intake_project;  // receives the runs stored directly in the ledger

  ProjectReader reader() const { return {database, project}; }
  bool may_read(const Project& other) const {
    return other.is_public || (token && token->allows(Scope::read, other.name));
  }
  std::string parameter(const std::string& name) const {
    const auto found = query.find(name);
    return found == query.end() ? "" : found->second;
  }
};

using Reply = protocols::HttpReply;

// The handlers of the routes. All may throw Refused.

// The query's `before` parameter, or no_number if it has none.
Number before_of(const AuthorizedRequest& request);

// site.cpp: the pages of `squall report`.
Reply show_index(const AuthorizedRequest& request);
Reply show_experiment(const AuthorizedRequest& request);
Reply show_run(const AuthorizedRequest& request);

// feed.cpp
Reply show_feed(const AuthorizedRequest& request);

// lists.cpp
Reply show_projects(const AuthorizedRequest& request);
Reply show_log(const AuthorizedRequest& request);
Reply show_entry(const AuthorizedRequest& request);
Reply show_holder(const AuthorizedRequest& request);

// search.cpp
Reply show_search(const AuthorizedRequest& request);

// writes.cpp
Reply post_run(const AuthorizedRequest& request);
Reply post_note(const AuthorizedRequest& request);
Reply post_correction(const AuthorizedRequest& request);
Reply post_removal(const AuthorizedRequest& request);
Reply post_visibility(const AuthorizedRequest& request);

}  // namespace squall::commons
