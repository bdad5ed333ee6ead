#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "plan/variables.h"

// Which of the user's variables may lead to a dependency.
namespace squall::init {

struct Settings {
  plan::Pairs environment;
  plan::Pairs file;  // `.env`; the environment outranks it

  plan::Environment lookup() const;
  // Each variable once, with the value that counts.
  plan::Pairs all() const;
  bool only_in_file(const std::string& name) const;
};

// A URL that squall stands in front of while it watches.
struct WatchedUrl {
  std::vector<std::string> names;  // the variables that hold it; none if the agent dialled it
  Url url;
  const protocols::Protocol* protocol =
      &protocols::http_protocol;     // as far as the name and the scheme tell
  bool assumed = false;              // only the provider's key is set
  std::vector<std::string> command;  // of a stdio server, which has no URL
  bool in_parts = false;             // each variable holds one part of the URL
};

// A URL that squall does not touch.
struct UntouchedUrl {
  std::string name;
  Url url;
};

struct Choices {
  std::vector<std::string> keep;   // variables and hosts to leave alone
  std::vector<std::string> route;  // variables to stand in front of, whatever their names
};

struct FoundUrls {
  std::vector<WatchedUrl> watched;
  std::vector<UntouchedUrl> untouched;
};

// Throws UsageError for a variable to route that holds no URL which squall can serve.
FoundUrls find_urls(const Settings& settings, const Choices& choices);

}  // namespace squall::init
