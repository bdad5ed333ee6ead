#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"

// What a proxy before squall must do, in no proxy's own terms.
namespace squall::route {

// A gateway counts as down after two checks in a row have failed. A frozen one is thus left within
// 1.5 s, but none that stalls for less than limits::unnoticed_stall.
inline constexpr Duration check_interval = 250ms;
inline constexpr Duration check_timeout = 500ms;
inline constexpr int failed_checks = 2;

// The first rule whose pattern matches the whole of its header decides. With none, a call goes
// direct. Patterns have no backslash or quote.
struct Rule {
  std::string header;
  std::string pattern;
  bool to_squall = false;
};

// One `front` address. Its name and hosts have only letters, digits and "-_.:".
struct Front {
  std::string name;
  Address listen;
  Address squall;
  Url upstream;
  bool keeps_host = false;  // the upstream is the agent, which gets its user's Host
  bool needs_http2 = false;
  std::string ca;  // the file of roots to verify a TLS upstream with
  std::optional<plan::Certificate> client_cert;
};

struct Routes {
  std::vector<Front> fronts;
  std::vector<Rule> rules;
  Address admin;
  std::optional<int> slice;
};

// Throws UsageError if the file has no `front`, or one that no proxy could serve.
Routes routes_of(const plan::Plan& plan, const Address& admin);

// What the configuration leaves out, for whoever asked for it.
std::vector<std::string> notes_on(const plan::Plan& plan);

bool is_numeric(const Address& address);

}  // namespace squall::route
