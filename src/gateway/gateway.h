#pragma once

#include <string>

#include "base/time.h"
#include "base/url.h"

namespace squall::gateway {

struct Options {
  std::string file;
  Address admin;
  int threads = 1;
  Duration drain = 30s;  // how long open requests get to finish
  bool takeover = false;
  std::string ledger;   // a URL, which may hold a password, or a path; empty for the default
  std::string project;  // a scoped token must allow this project
};

// Carries traffic until SIGTERM or SIGINT, or until a new gateway takes over. Throws only at the
// start.
void serve(const Options& options);

}  // namespace squall::gateway
