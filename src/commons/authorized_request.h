#pragma once

#include <map>
#include <optional>
#include <string>

#include "commons/store.h"
#include "protocols/refusal.h"

namespace squall::commons {

// A request that its token allows.
struct AuthorizedRequest {
  Database& database;
  std::optional<Token> token;
  Project project;   // where the path names one
  std::string item;  // the run, experiment or entry that it names
  bool wants_json = false;
  std::map<std::string, std::string> query;
  std::string_view body;
  std::string intake_project;  // the one that takes in the ledger's own runs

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

// All throw Refused.

// The `before` of the query, or no_number.
Number before_of(const AuthorizedRequest& visit);

// site.cpp: the pages of `squall report`.
Reply show_index(const AuthorizedRequest& visit);
Reply show_experiment(const AuthorizedRequest& visit);
Reply show_run(const AuthorizedRequest& visit);
Reply show_feed(const AuthorizedRequest& visit);

// lists.cpp
Reply show_projects(const AuthorizedRequest& visit);
Reply show_log(const AuthorizedRequest& visit);
Reply show_entry(const AuthorizedRequest& visit);
Reply show_holder(const AuthorizedRequest& visit);

// search.cpp
Reply show_search(const AuthorizedRequest& visit);

// writes.cpp
Reply post_run(const AuthorizedRequest& visit);
Reply post_note(const AuthorizedRequest& visit);
Reply post_correction(const AuthorizedRequest& visit);
Reply post_removal(const AuthorizedRequest& visit);
Reply post_visibility(const AuthorizedRequest& visit);

}  // namespace squall::commons
