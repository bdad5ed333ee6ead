#pragma once

#include <map>
#include <optional>
#include <string>

#include "commons/store.h"
#include "wire/refusal.h"

namespace squall::commons {

// A request that its token allows.
struct Visit {
  Database& database;
  std::optional<Token> token;
  Project project;   // where the path names one
  std::string item;  // the run, experiment or entry that it names
  bool wants_json = false;
  std::map<std::string, std::string> query;
  std::string_view body;
  std::string intake_project;  // the one that takes in the ledger's own runs

  Shelf shelf() const { return {database, project}; }
  bool may_read(const Project& other) const {
    return other.is_public || (token && token->allows(Scope::read, other.name));
  }
  std::string parameter(const std::string& name) const {
    const auto found = query.find(name);
    return found == query.end() ? "" : found->second;
  }
};

using Reply = wire::HttpReply;

// All throw Refused.

// The `before` of the query, or no_number.
Number before_of(const Visit& visit);

// site.cpp: the pages of `squall report`.
Reply show_index(const Visit& visit);
Reply show_experiment(const Visit& visit);
Reply show_run(const Visit& visit);
Reply show_feed(const Visit& visit);

// lists.cpp
Reply show_projects(const Visit& visit);
Reply show_log(const Visit& visit);
Reply show_entry(const Visit& visit);
Reply show_holder(const Visit& visit);

// search.cpp
Reply show_search(const Visit& visit);

// writes.cpp
Reply post_run(const Visit& visit);
Reply post_note(const Visit& visit);
Reply post_correction(const Visit& visit);
Reply post_removal(const Visit& visit);
Reply post_visibility(const Visit& visit);

}  // namespace squall::commons
